"""Putting a case's checks to what was observed, during a trial or from its saved folder."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from loopharness.evals.cases.model import Case
from loopharness.evals.checks.base import Check, CheckResult, Evidence
from loopharness.evals.errors import EvalError, InterruptedTrialError
from loopharness.evals.trials.model import TrialResult
from loopharness.evals.trials.observing import Observed, saved_turns
from loopharness.hosts.runner import Runner
from loopharness.support.errors import HarnessError
from loopharness.support.secrets import redact_json

_MAX_ACTUAL = 4000


def grade_turn(case: Case, turns: Sequence[Observed], template: Evidence) -> list[CheckResult]:
    """Grade the last of `turns`, and after the case's last turn the whole. `template` gives the other evidence."""
    number, turn, observed = len(turns), case.turns[len(turns) - 1], turns[-1]
    results = _grade_observed(turn.checks, observed, turn.prompt, template)
    if turn.restart and not observed.restarted:
        moment = f"call to {turn.restart.tool}" if turn.restart.tool else turn.restart.during.replace("-", " ")
        hint = f"The agent was never killed: no {moment} was seen to last {turn.restart.after_seconds:g} s."
        results.append(
            CheckResult(kind="restart", passed=False, error=True, failed_check_id="restart:", diff_hint=hint)
        )
    if len(case.turns) > 1:
        results = [_of_turn(result, number) for result in results]
    if number == len(case.turns):
        prompts = "\n\n".join(each.prompt for each in case.turns)
        results += _grade_observed(case.overall, Observed.joined(turns), prompts, template)
    return results


def regrade(case: Case, trial: TrialResult, runner: Runner, template: Evidence) -> list[CheckResult]:
    """Today's checks on a stored trial. Those on files see the work folder as the last turn left it."""
    turns, template = saved_turns(trial, runner), dataclasses.replace(template, redacted=True)
    if len(turns) != len(case.turns):
        raise EvalError(f"{case.id} now has {len(case.turns)} turns, and {len(turns)} were saved. Run it again.")
    return [result for number in range(len(turns)) for result in grade_turn(case, turns[: number + 1], template)]


def grade(checks: Sequence[Check], evidence: Evidence) -> list[CheckResult]:
    """Every check's result, fit to be stored."""
    results = []
    for check in checks:
        try:
            result = check.grade(evidence)
        except (HarnessError, OSError) as error:
            result = check.undecided(str(error))
        if evidence.interrupted():
            raise InterruptedTrialError  # a command that we stopped must not be graded
        if not evidence.settings.autofix:
            result.fix_proposal = None
        results.append(result.model_dump())
    # Redacted before they are cut short, which could leave half of a credential.
    return list(map(_shortened, redact_json(results, evidence.credentials)))


def _grade_observed(checks: Sequence[Check], observed: Observed, prompt: str, template: Evidence) -> list[CheckResult]:
    if not checks:
        return []
    seen = {"transcript": observed.transcript, "transcript_path": observed.path, "journal": observed.journal}
    results = grade(checks, dataclasses.replace(template, prompt=prompt, **seen))  # type: ignore[arg-type]
    for result in results if len(observed.paths) > 1 else ():
        result.transcript_span = None  # its line could be in any of the files
    return results


def _of_turn(result: CheckResult, number: int) -> CheckResult:
    hint = result.diff_hint and f"Turn {number}: {result.diff_hint}"
    return result.model_copy(update={"turn": number, "diff_hint": hint})


def _shortened(fields: dict[str, Any]) -> CheckResult:
    actual = fields["actual"] if isinstance(fields["actual"], str) else json.dumps(fields["actual"])
    if len(actual) > _MAX_ACTUAL:
        fields["actual"] = f"{actual[:_MAX_ACTUAL]}… ({len(actual):,} characters)"
    return CheckResult.model_validate_json(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
