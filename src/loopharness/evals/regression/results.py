"""`results.json`, as eval-harness lays it out, with what we add."""

import shlex
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from pydantic import Field

from loopharness.evals.checks.base import CheckResult
from loopharness.evals.cost.model import Cost
from loopharness.evals.errors import EXIT_HARNESS_ERROR, EXIT_REGRESSION
from loopharness.evals.regression.attribution import Attribution
from loopharness.evals.regression.manifest import Delta, Manifest
from loopharness.evals.trials.model import Outcome
from loopharness.support.records import Model

EXIT_INTERRUPTED = 130


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    REGRESSION = "REGRESSION"
    ERROR = "ERROR"
    INTERRUPTED = "INTERRUPTED"
    SKIPPED = "SKIPPED"


class Stability(Model):
    """How a case's trials agreed. A hash covers which checks passed, and nothing that differs between runs."""

    performed: bool
    samples: int  # that gave a pass or a failure
    passes: int
    flaky: bool
    outcomes: list[Outcome]
    hashes: list[str]
    byte_identical: bool


class CaseResult(Model):
    case_id: str
    passed: bool
    status: Outcome
    regression: bool
    error: str | None  # a harness error: the agent left no transcript to grade
    baseline_passed: bool | None
    checks: list[CheckResult]
    env_delta: Delta
    attribution: Attribution
    stability: Stability
    env_manifest: Manifest
    cost: Cost
    seconds: float
    rerun: str
    artifacts: str
    skill_files: dict[str, str] = Field(default_factory=dict, exclude=True)  # for a baseline

    @property
    def label(self) -> str:
        return "REGRESSION" if self.regression else self.status.upper()

    @property
    def unmet_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if not check.passed]


class Summary(Model, serialize_by_alias=True, populate_by_name=True):
    total: int
    passed: int = Field(alias="pass")
    fail: int
    error: int
    regression_count: int
    total_cost_usd: float | None  # None when any part is unmeasured
    measured_cost_usd: float

    @classmethod
    def of(cls, cases: Sequence[CaseResult]) -> "Summary":
        statuses, cost = [case.status for case in cases], Cost.total(case.cost for case in cases)
        return cls(
            total=len(cases),
            passed=statuses.count(Outcome.PASS),
            fail=statuses.count(Outcome.FAIL),
            error=statuses.count(Outcome.ERROR),
            regression_count=sum(case.regression for case in cases),
            total_cost_usd=cost.usd,
            measured_cost_usd=cost.measured_usd,
        )


class RunResults(Model, extra="allow"):
    schema_version: int = 2
    run_id: str | None  # None when nothing ran
    skill: str
    trigger: str
    mode: str
    verdict: Verdict
    blocking: bool  # promoted, or strict
    summary: Summary
    regressions: list[str]
    cases: list[CaseResult]
    skipped_cases: list[str] = Field(default_factory=list)
    reason: str | None = None  # for SKIPPED
    warnings: list[str] = Field(default_factory=list)
    folder: str | None = None

    @classmethod
    def of(cls, cases: Sequence[CaseResult], **fields: Any) -> "RunResults":
        fields.setdefault("verdict", verdict_of(cases))
        regressions = [case.case_id for case in cases if case.regression]
        return cls(cases=list(cases), summary=Summary.of(cases), regressions=regressions, **fields)

    def exit_code(self, *, strict: bool) -> int:
        """A check that could not be decided, as in a judge's outage, fails only a strict run."""
        if self.verdict is Verdict.INTERRUPTED:
            return EXIT_INTERRUPTED
        if self.regressions and self.blocking:
            return EXIT_REGRESSION
        if any(case.error for case in self.cases) or (strict and self.summary.error):
            return EXIT_HARNESS_ERROR
        return 0


def verdict_of(cases: Sequence[CaseResult]) -> Verdict:
    statuses = {case.status for case in cases}
    if any(case.regression for case in cases):
        return Verdict.REGRESSION
    if Outcome.ERROR in statuses:
        return Verdict.ERROR
    if Outcome.FAIL in statuses:
        return Verdict.FAIL
    return Verdict.PASS if cases else Verdict.SKIPPED


def command_line(verb: str, options: dict[str, str | None]) -> str:
    words = (f"--{name}={shlex.quote(value)}" for name, value in options.items() if value)
    return " ".join(("loopharness eval", verb, *words))
