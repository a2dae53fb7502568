"""How many trials a case gets, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

from loopharness.evals.cases.model import Case, json_hash
from loopharness.evals.engine import Engine
from loopharness.evals.regression.results import Stability
from loopharness.evals.trials.model import Outcome, Trial, TrialResult, Variant


@dataclass(frozen=True)
class Sample:
    """The trials of one case on one variant."""

    trials: list[TrialResult]
    deciding: TrialResult  # the one that stands for them all

    @property
    def stability(self) -> Stability:
        decided = [trial for trial in self.trials if trial.outcome is not Outcome.ERROR]
        passes = sum(trial.passed for trial in decided)
        hashes = [json_hash([(check.failed_check_id, check.passed) for check in trial.checks]) for trial in decided]
        return Stability(
            performed=len(self.trials) > 1,
            samples=len(decided),
            passes=passes,
            flaky=0 < passes < len(decided),
            outcomes=[trial.outcome for trial in self.trials],
            hashes=hashes,
            byte_identical=len(set(hashes)) <= 1,
        )


def sample_case(engine: Engine, case: Case, variant: Variant) -> Sample:
    """Play the case's repetitions. If it fails, play the stability samples, which do not change the verdict."""
    trials = [engine.play(Trial(case, variant, number)) for number in range(1, case.repetitions + 1)]
    deciding = majority(trials)
    while deciding.outcome is Outcome.FAIL and len(trials) < engine.settings.stability_samples:
        trials.append(engine.play(Trial(case, variant, len(trials) + 1)))
    return Sample(trials, deciding)


def majority(trials: Sequence[TrialResult]) -> TrialResult:
    """A trial with the outcome of them all: a pass if half passed, a failure if most failed, otherwise an error."""
    outcomes = [trial.outcome for trial in trials]
    if 2 * outcomes.count(Outcome.PASS) >= len(trials):
        return trials[outcomes.index(Outcome.PASS)]
    if 2 * outcomes.count(Outcome.FAIL) > len(trials):
        return trials[outcomes.index(Outcome.FAIL)]
    return trials[outcomes.index(Outcome.ERROR)]
