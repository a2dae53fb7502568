"""Several votes on one question, paid for from the budget, and their majority."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from loopharness.evals.cost.budget import FIRST_CALL_USD, Budget, BudgetSpentError
from loopharness.evals.cost.prices import Prices
from loopharness.evals.errors import InterruptedTrialError
from loopharness.evals.extensions.registry import find
from loopharness.evals.judge import host
from loopharness.evals.judge.question import Question, Verdict, Vote
from loopharness.evals.settings import Settings
from loopharness.hosts.runner import Usage
from loopharness.support.records import Model

API = "api"
_API_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_ATTEMPTS = 3  # the SDK's
_CHARACTERS_PER_TOKEN = 3
_USUAL_REPLY_TOKENS = 500


class Ruling(Model):
    model: str
    samples: int
    pass_count: int
    fail_count: int
    null_count: int
    majority_verdict: Verdict | None
    reason: str
    per_sample: list[Vote]


def tally(votes: Sequence[Vote], model: str) -> Ruling:
    """There is no verdict when half the votes are missing, or the rest tie."""
    counts = Counter(vote.verdict for vote in votes)
    verdict: Verdict | None = None
    if 2 * counts[None] < len(votes) and counts["PASS"] != counts["FAIL"]:
        verdict = "PASS" if counts["PASS"] > counts["FAIL"] else "FAIL"
    return Ruling(
        model=model,
        samples=len(votes),
        pass_count=counts["PASS"],
        fail_count=counts["FAIL"],
        null_count=counts[None],
        majority_verdict=verdict,
        reason=next((vote.reason for vote in votes if vote.verdict == verdict), "the votes were tied"),
        per_sample=list(votes),
    )


@dataclass(kw_only=True)
class Panel:
    """The judge of one trial. `spending` collects what its votes cost."""

    settings: Settings
    budget: Budget
    prices: Prices
    trial_runner: str
    interrupted: Callable[[], bool]
    spending: list[Usage] = field(default_factory=list)

    def rule(
        self, question: Question, samples: int, *, model: str | None, runner: str | None, max_usd: float | None = None
    ) -> Ruling:
        """`max_usd` is the most that one vote may cost."""
        model = model or self.settings.judge_model
        runner = runner or self.settings.judge_runner or self._usual_runner(model)
        return tally([self._vote(question, model, runner, max_usd) for _ in range(samples)], model)

    def _usual_runner(self, model: str) -> str:
        by_anthropic = model.startswith("anthropic/") or "/" not in model
        # `command` is the program under test, which must not grade itself.
        return API if (by_anthropic and _has_api_key()) or self.trial_runner == "command" else self.trial_runner

    def _vote(self, question: Question, model: str, runner: str, max_usd: float | None) -> Vote:
        if self.interrupted():
            raise InterruptedTrialError
        if not self.settings.judge_live:
            return Vote(verdict=None, reason="it is turned off (EVAL_LLM_JUDGE_LIVE=0)")
        if runner == API and not _has_api_key():
            reason = "ANTHROPIC_API_KEY is not set. Set it, or name a host in EVAL_LLM_JUDGE_RUNNER"
            return Vote(verdict=None, reason=reason)
        seconds = _ATTEMPTS * self.settings.judge_timeout
        estimate = self._estimate(question, model) if runner == API else None
        if max_usd is not None and (not max_usd or (estimate or 0) > max_usd):
            return Vote(verdict=None, reason=f"a vote would cost more than the check's budgetUsd of ${max_usd:g}")
        try:
            with self.budget.reserve(
                lambda: estimate, seconds=seconds, guess=estimate or max_usd or FIRST_CALL_USD
            ) as reservation:
                if runner == API:
                    from loopharness.evals.judge import sdk

                    vote, usage = sdk.ask(question, model, self.settings.judge_timeout)
                else:
                    agent = find("runner", runner)()
                    vote, usage = host.ask(
                        question,
                        agent,
                        model,
                        timeout=seconds,
                        max_usd=min(reservation.usd, max_usd or reservation.usd),
                        interrupt=self.interrupted,
                    )
                if usage is not None:
                    self.spending.append(self.prices.priced(usage, model))
                    reservation.spent = self.spending[-1].usd or 0
        except BudgetSpentError as error:
            return Vote(verdict=None, reason=str(error))
        return vote

    def _estimate(self, question: Question, model: str) -> float | None:
        length = len(question.rubric) + len(question.task) + len(question.work)
        usage = Usage(input_tokens=length // _CHARACTERS_PER_TOKEN, output_tokens=_USUAL_REPLY_TOKENS)
        return self.prices.priced(usage, model).usd


def _has_api_key() -> bool:
    return any(map(os.environ.get, _API_KEYS))
