"""What a run would do and cost, going by history."""

from dataclasses import dataclass

from loopharness.evals.cost.budget import spent, today
from loopharness.evals.regression.baselines import load_baseline
from loopharness.evals.regression.run import first_tier
from loopharness.evals.regression.verdicts import gate_for
from loopharness.evals.storage.database import Database
from loopharness.evals.storage.history import History
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.suite import Suite
from loopharness.evals.trials.model import Trial


@dataclass(frozen=True, kw_only=True)
class PlannedCase:
    case_id: str
    runner: str
    model: str
    checks: int
    trials: int  # if they all pass
    estimated_cost_usd: float | None


@dataclass(frozen=True, kw_only=True)
class Forecast:
    skill: str
    cases: list[PlannedCase]
    estimated_cost_usd: float | None  # None when any case has no measured history
    measured_cost_usd: float
    budget_left_usd: float


def forecast(home: EvalHome, suite: Suite) -> Forecast:
    planned = []
    with Database(home) as database:
        for case in suite.cases:
            variant = suite.variant(case, first_tier(suite.settings.mode))
            past = History(database).past_cost(Trial(case, variant))
            baseline = load_baseline(suite.skill_of(case), case.id)
            gate = gate_for(baseline, max_samples=suite.settings.max_samples, cases=len(suite.cases))
            trials = max(case.repetitions, gate.trials_if_all_pass if gate else 1)
            planned.append(
                PlannedCase(
                    case_id=case.id,
                    runner=variant.runner,
                    model=variant.model,
                    checks=len(case.checks),
                    trials=trials,
                    estimated_cost_usd=past.mean * trials if past else None,
                )
            )
        left = max(suite.settings.budget_usd - spent(database, today()), 0)
    known = [case.estimated_cost_usd for case in planned if case.estimated_cost_usd is not None]
    return Forecast(
        skill=suite.skill.name,
        cases=planned,
        estimated_cost_usd=sum(known) if len(known) == len(planned) else None,
        measured_cost_usd=sum(known),
        budget_left_usd=left,
    )
