"""A run in the terminal."""

from collections.abc import Iterable

from loopharness.cli.output import say, warn
from loopharness.evals.cost.model import dollars
from loopharness.evals.regression.results import CaseResult, RunResults
from loopharness.evals.reporters.wording import case_facts, headline
from loopharness.evals.triggers.gatekeeping import Clearance

_COLOURS = {"PASS": "green", "FAIL": "red", "REGRESSION": "red", "ERROR": "yellow"}
_LABEL_WIDTH = 12


def print_case(case: CaseResult) -> None:
    cost = dollars(case.cost.usd, case.cost.measured_usd)
    say(f"{case.label:<{_LABEL_WIDTH}}{case.case_id}  ({case.seconds:.1f} s, {cost})", colour=_COLOURS[case.label])


def print_results(results: RunResults) -> None:
    for case in results.cases:
        if not case.passed:
            say(f"\n{case.label}: {case.case_id}", bold=True)
            for label, text in case_facts(case):
                say(f"  {label:<{_LABEL_WIDTH}}" + text.replace("\n", "\n" + " " * (_LABEL_WIDTH + 2)))
    if results.cases:
        say()
    say(headline(results), colour=_COLOURS.get(results.verdict), bold=True)
    if results.regressions and not results.blocking:
        say("This is only a warning until you run `loopharness eval promote`, or pass --strict.")
    if results.folder:
        say(f"Report: {results.folder}/diff.md")


def print_warnings(results: RunResults) -> None:
    for warning in results.warnings:
        warn(warning)
    if results.skipped_cases:
        warn(f"Skipped, since they name another runner: {', '.join(results.skipped_cases)}.")


def print_clearances(clearances: Iterable[Clearance], action: str) -> int:
    """Returns the exit code: that of the first skill that stops the `action`, or 0."""
    code = 0
    for clearance in clearances:
        if clearance.results:
            print_warnings(clearance.results)
            print_results(clearance.results)
        else:
            warn(f"The evals of {clearance.skill} could not run. {clearance.problem}")
        code = code or clearance.exit_code
    if code:
        say(f"loopharness stopped the {action}. EVAL_BYPASS=1 lets it through, and is logged.", colour="red", err=True)
    return code
