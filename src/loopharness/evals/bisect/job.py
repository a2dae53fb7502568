"""A bisection of a skill's cases, as one job."""

from loopharness.evals.bisect.experiment import Experiment, Finding
from loopharness.evals.cost.model import Cost
from loopharness.evals.engine import open_engine, preflight
from loopharness.evals.errors import EXIT_HARNESS_ERROR, EXIT_INTERRUPTED
from loopharness.evals.regression.baselines import load_baseline
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.suite import Suite
from loopharness.support.errors import InputError
from loopharness.support.files import write_atomic
from loopharness.support.records import Model


class Bisection(Model):
    schema_version: int = 1
    run_id: str
    skill: str
    cases: list[Finding]
    cost: Cost
    interrupted: bool

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return EXIT_INTERRUPTED
        return 0 if all(finding.complete for finding in self.cases) else EXIT_HARNESS_ERROR


def bisect_suite(home: EvalHome, suite: Suite, *, samples: int) -> Bisection:
    """Only a case that once passed can be bisected."""
    baselined = [(case, load_baseline(suite.skill, case.id)) for case in suite.cases]
    passed = [(case, baseline) for case, baseline in baselined if baseline and baseline.passed]
    if not passed:
        raise InputError(f"None of these cases of {suite.skill.name} has a passing baseline to bisect from.")
    preflight((suite.variant(case, suite.settings.first_tier) for case, _ in passed), suite.settings)
    with open_engine(home, suite.settings, kind="bisect", skill=suite.skill.name, trigger="manual") as engine:
        experiments = [Experiment(engine, suite, case, baseline, samples) for case, baseline in passed]
        findings = engine.in_parallel(Experiment.conduct, experiments)
        bisection = Bisection(
            run_id=engine.folder.run_id,
            skill=suite.skill.name,
            cases=findings,
            cost=Cost.total(finding.cost for finding in findings if finding.cost),
            interrupted=engine.stopped.is_set(),
        )
        write_atomic(engine.folder.path / "bisect.json", bisection.model_dump_json(indent=2) + "\n", private=True)
        engine.history.finish_job(bisection.run_id, "ERROR" if bisection.exit_code else "DONE", {})
    return bisection
