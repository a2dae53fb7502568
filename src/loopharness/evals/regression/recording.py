"""Writing baselines: from a fresh run, or by accepting a case's newest result."""

from dataclasses import dataclass, replace

from loopharness.evals.errors import EvalError
from loopharness.evals.regression.baselines import Baseline, baseline_path, load_baseline
from loopharness.evals.regression.manifest import compare_manifests
from loopharness.evals.regression.results import CaseResult, RunResults
from loopharness.evals.regression.run import BASELINE_TRIGGER, OnCase, run_suite
from loopharness.evals.skills.discovery import Skill
from loopharness.evals.storage.database import Database
from loopharness.evals.storage.history import History
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.suite import Suite
from loopharness.evals.trials.model import Outcome
from loopharness.support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Recorded:
    written: list[str]
    kept: list[str]  # they have a baseline already
    results: RunResults | None  # None when every case has one


def record_baselines(home: EvalHome, suite: Suite, *, force: bool, on_case: OnCase | None = None) -> Recorded:
    """Failures are recorded too. A case that ended in an error is not, since it showed nothing."""
    owners = {case.id: suite.skill_of(case) for case in suite.cases}
    existing = {case.id for case in suite.cases if baseline_path(owners[case.id], case.id).exists()}
    for case_id in existing if force else ():
        _refuse_newer(owners[case_id], case_id)
    kept = [] if force else sorted(existing)
    wanted = [case for case in suite.cases if force or case.id not in existing]
    if kept and not wanted:
        return Recorded(written=[], kept=kept, results=None)
    written = []

    def record(result: CaseResult) -> None:
        if result.status is not Outcome.ERROR:
            Baseline.of(result, BASELINE_TRIGGER).save(owners[result.case_id])
            written.append(result.case_id)
        if on_case:
            on_case(result)

    results = run_suite(home, replace(suite, cases=wanted), trigger=BASELINE_TRIGGER, on_case=record)
    return Recorded(written=sorted(written), kept=kept, results=results)


@dataclass(frozen=True)
class Acceptance:
    """A case's newest result, and the baseline that it would replace."""

    skill: Skill
    result: CaseResult
    before: Baseline | None

    @classmethod
    def prepare(cls, home: EvalHome, skill: Skill, case_id: str) -> "Acceptance":
        with Database(home) as database:
            latest = History(database).latest(skill.folder)
        if not latest:
            raise EvalError(f"{skill.name} has no run to accept. Run `loopharness eval run --skill {skill.name}`.")
        if case_id not in latest:
            raise InputError(f"--case: no run of {skill.name} has the case `{case_id}`.")
        result = CaseResult.model_validate_json(latest[case_id])
        if result.status is Outcome.ERROR:
            raise EvalError(f"The newest run of `{case_id}` ended in an error, so there is nothing to accept.")
        return cls(skill, result, load_baseline(skill, case_id))

    @property
    def environment_changes(self) -> dict[str, dict[str, object]]:
        return compare_manifests(self.before.env_manifest if self.before else None, self.result.env_manifest).details

    def write(self, *, bless_env: bool) -> Baseline:
        """Without `bless_env` the old environment stays, so that later failures are still compared with it."""
        baseline = Baseline.of(self.result, "accept-bless-env" if bless_env else "accept")
        if self.before and not bless_env:
            baseline.env_manifest, baseline.skill_files = self.before.env_manifest, self.before.skill_files
        baseline.save(self.skill)
        return baseline


def _refuse_newer(skill: Skill, case_id: str) -> None:
    """`--force` replaces a damaged baseline, but not one from a later release."""
    try:
        load_baseline(skill, case_id)
    except InputError:
        return
