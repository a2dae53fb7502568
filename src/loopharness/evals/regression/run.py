"""A regression run: each case of a suite is sampled, and set beside its baseline."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from loopharness.evals.cases.model import Case, json_hash
from loopharness.evals.cost.model import Cost
from loopharness.evals.engine import Engine, open_engine, preflight
from loopharness.evals.regression.attribution import Attribution, attribute
from loopharness.evals.regression.baselines import Baseline, load_baseline
from loopharness.evals.regression.manifest import build_manifest, compare_manifests
from loopharness.evals.regression.results import CaseResult, RunResults, Verdict, command_line
from loopharness.evals.regression.sampling import Sample, sample_case
from loopharness.evals.reporters.base import write_reports
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.storage.skill_versions import keep_version
from loopharness.evals.suite import Suite
from loopharness.evals.trials.attempt import Attempt
from loopharness.evals.trials.model import Outcome, Trial, Variant
from loopharness.support.files import BusyError, locked
from loopharness.support.secrets import redact

BASELINE_TRIGGER = "baseline"
OnCase = Callable[[CaseResult], None]


def run_suite(
    home: EvalHome, suite: Suite, *, trigger: str, reporters: Sequence[str] = (), on_case: OnCase | None = None
) -> RunResults:
    """`on_case` hears of each case as it ends, from a worker thread."""
    settings = suite.settings
    if not suite.cases:
        return skipped(suite.skill.name, trigger, settings.mode, f"{suite.skill.evals} holds no cases.")
    # A run that records baselines is not judged by the ones that it replaces.
    compared = () if trigger == BASELINE_TRIGGER else suite.cases
    baselines = {case.id: load_baseline(suite.skill, case.id) for case in compared}
    preflight((suite.variant(case, first_tier(settings.mode)) for case in suite.cases), settings)
    with open_engine(home, settings, kind="run", skill=suite.skill.name, trigger=trigger) as engine:
        keep_version(home, suite.content)
        run = _Run(engine, suite, baselines, trigger, on_case)
        results = run.results(engine.in_parallel(run.evaluate, suite.cases))
        write_reports(results, engine.folder.path, reporters)
        engine.history.finish_job(engine.folder.run_id, results.verdict, results.summary.model_dump())
    return results


def skipped(skill: str, trigger: str, mode: str, reason: str) -> RunResults:
    return RunResults.of([], run_id=None, skill=skill, trigger=trigger, mode=mode, blocking=False, reason=reason)


def first_tier(mode: str) -> str:
    return "full" if mode == "full" else "smoke"


def rerun_options(suite: Suite, case: Case, variant: Variant) -> dict[str, str | None]:
    """The options that try this case again as it was tried."""
    command = None if case.runner_config.get("command") else variant.options.get("command")
    return {
        "skill": suite.skill_argument,
        "case": case.id,
        "runner": variant.runner,
        "command": command and redact(command if isinstance(command, str) else shlex.join(command)),
        "model": None if case.model else variant.model,
    }


@dataclass(frozen=True)
class _Tiers:
    first: CaseResult
    final: CaseResult  # in 2tier mode a failure is tried again on the full model


@dataclass(frozen=True)
class _Run:
    engine: Engine
    suite: Suite
    baselines: Mapping[str, Baseline | None]
    trigger: str
    on_case: OnCase | None

    def evaluate(self, case: Case) -> _Tiers:
        settings, folder = self.suite.settings, self.suite.skill.folder
        variant = self.suite.variant(case, first_tier(settings.mode))
        lock = self.engine.home.folder / "locks" / f"{json_hash([str(folder), case.id, self.trigger])[:24]}.lock"
        try:
            with locked(lock, timeout=settings.lock_timeout):
                first = final = self._compare(case, variant, sample_case(self.engine, case, variant))
                if settings.mode == "2tier" and first.status is Outcome.FAIL:
                    final = self._escalate(case, first)
        except BusyError:
            first = final = self._compare(case, variant, self._locked_out(case, variant))
        stored = final.model_dump(mode="json") | {"skill_files": final.skill_files}
        self.engine.history.keep_latest(folder, case.id, self.engine.folder.run_id, json.dumps(stored))
        if self.on_case:
            self.on_case(final)
        return _Tiers(first, final)

    def results(self, finished: Sequence[_Tiers]) -> RunResults:
        engine, settings = self.engine, self.suite.settings
        common = {
            "run_id": engine.folder.run_id,
            "skill": self.suite.skill.name,
            "trigger": self.trigger,
            "mode": settings.mode,
            "blocking": settings.strict or engine.home.promoted,
        }
        details: dict[str, object] = {"verdict": Verdict.INTERRUPTED} if engine.stopped.is_set() else {}
        if settings.mode == "2tier":
            smoke = RunResults.of([tiers.first for tiers in finished], **common)
            details |= {
                "smoke_run": smoke.model_dump(mode="json", include={"run_id", "verdict", "summary", "regressions"}),
                "full_cases": [tiers.final for tiers in finished if tiers.final is not tiers.first],
                "contributing_run_ids": [engine.folder.run_id],
            }
        return RunResults.of(
            [tiers.final for tiers in finished],
            skipped_cases=[case.id for case in self.suite.skipped],
            warnings=[engine.prices.warning] if engine.prices.warning else [],
            folder=str(engine.folder.path),
            **common,
            **details,
        )

    def _escalate(self, case: Case, smoke: CaseResult) -> CaseResult:
        variant = self.suite.variant(case, "full", name="full")
        full = self._compare(case, variant, sample_case(self.engine, case, variant))
        full.cost, full.seconds = Cost.total([smoke.cost, full.cost]), smoke.seconds + full.seconds
        if full.status is Outcome.FAIL and "model_id" not in smoke.env_delta.keys_changed:
            # It failed on the baseline's own model too, so our switch of model is not the cause.
            full.attribution = smoke.attribution.model_copy(update={"flaky": full.attribution.flaky})
        return full

    def _locked_out(self, case: Case, variant: Variant) -> Sample:
        attempt, seconds = Attempt(self.engine, Trial(case, variant)), self.suite.settings.lock_timeout
        attempt.fail("lock", f"Another {self.trigger} run has held this case's lock for {seconds:g} s.")
        result = self.engine.record(attempt.result())
        return Sample([result], result)

    def _compare(self, case: Case, variant: Variant, sample: Sample) -> CaseResult:
        baseline, trial, stability = self.baselines.get(case.id), sample.deciding, sample.stability
        manifest = build_manifest(case, variant, self.suite.settings)
        delta = compare_manifests(baseline.env_manifest if baseline else None, manifest)
        failed, listing = trial.outcome is Outcome.FAIL, self.suite.content.listing
        attribution = attribute(delta, baseline.skill_files if baseline else None, listing) if failed else Attribution()
        attribution.flaky = stability.flaky
        result = CaseResult(
            case_id=case.id,
            passed=trial.passed,
            status=trial.outcome,
            regression=failed and baseline is not None and baseline.passed,
            error=trial.error,
            baseline_passed=baseline.passed if baseline else None,
            checks=trial.checks,
            env_delta=delta,
            attribution=attribution,
            stability=stability,
            env_manifest=manifest,
            cost=Cost.total(each.cost for each in sample.trials),
            seconds=round(sum(each.seconds for each in sample.trials), 4),
            rerun=command_line("run", rerun_options(self.suite, case, variant)),
            artifacts=trial.folder,
        )
        result.skill_files = listing  # shared by all cases, where validation would copy it for each
        return result
