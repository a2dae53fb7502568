"""Upper bounds on time, tokens and cost. A figure that was not measured is never under its bound."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import NonNegativeInt, model_validator

from loopharness.evals.checks.base import CheckResult, Evidence, TrajectoryCheck
from loopharness.evals.settings import Dollars, Seconds
from loopharness.evals.strict import moved

_Figures = Mapping[str, tuple[float | None, float | None]]  # by unit: what was used, and its bound


class _Under(TrajectoryCheck, frozen=True):
    def within(self, figures: _Figures, *, partial: bool = False) -> CheckResult:
        bounded = {unit: (used, bound) for unit, (used, bound) in figures.items() if bound is not None}
        expected = ", ".join(f"at most {bound:,} {unit}" for unit, (_, bound) in bounded.items())
        for unit, (used, bound) in bounded.items():
            if used is not None and used > bound:
                hint = f"It took {round(used, 6):,} {unit}, and the bound is {bound:,}."
                return self.result(False, expected=expected, actual=used, hint=hint)
        for unit, (used, _) in bounded.items():
            if used is None or partial:
                extent = "unmeasured" if used is None else "partly unmeasured, as after a kill or with a subagent"
                return self.undecided(f"The figure in {unit} is {extent}.", expected=expected)
        return self.result(True, expected=expected, actual=next(iter(bounded.values()))[0])


class LatencyUnder(_Under, frozen=True):
    """The agent's own time, without the checks'."""

    IGNORED = frozenset({"percentile"})  # a trial has one figure
    max_ms: Seconds

    @property
    def subject(self) -> str:
        return f"{self.max_ms:g} ms"

    def grade(self, evidence: Evidence) -> CheckResult:
        seconds = evidence.transcript.seconds
        return self.within({"ms": (round(1000 * seconds, 1) if seconds else None, self.max_ms)})


class CostUnder(_Under, frozen=True):
    """The agent's cost, without the judge's."""

    IGNORED = frozenset({"per_trial"})
    max_usd: Dollars

    @property
    def subject(self) -> str:
        return f"${self.max_usd:g}"

    def grade(self, evidence: Evidence) -> CheckResult:
        usage = evidence.transcript.usage
        return self.within({"dollars": (usage.usd, self.max_usd)}, partial=usage.partial)


class TokensUnder(_Under, frozen=True):
    """Input and total include cached tokens."""

    max_total: NonNegativeInt | None = None
    max_input: NonNegativeInt | None = None
    max_output: NonNegativeInt | None = None

    @classmethod
    def translate(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return moved(moved(fields, max_total="max_tokens"), max_total="max")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if (self.max_total, self.max_input, self.max_output) == (None, None, None):
            raise ValueError("needs `maxTotal`, `maxInput` or `maxOutput`, or else it could never fail")
        return self

    @property
    def subject(self) -> str:
        bounds = {"total": self.max_total, "input": self.max_input, "output": self.max_output}
        return ", ".join(f"{bound} {name}" for name, bound in bounds.items() if bound is not None)

    def grade(self, evidence: Evidence) -> CheckResult:
        usage = evidence.transcript.usage
        read = None if usage.tokens is None else usage.tokens - (usage.output_tokens or 0)
        figures = {
            "tokens": (usage.tokens, self.max_total),
            "input tokens": (read, self.max_input),
            "output tokens": (usage.output_tokens, self.max_output),
        }
        return self.within(figures, partial=usage.partial)
