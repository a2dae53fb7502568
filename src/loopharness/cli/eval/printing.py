"""A run or a comparison in the terminal."""

from collections.abc import Iterable
from pathlib import Path

from loopharness.cli.output import print_table, say, warn
from loopharness.evals.comparison.results import Comparison
from loopharness.evals.cost.model import dollars
from loopharness.evals.regression.results import CaseResult, RunResults
from loopharness.evals.reporters.comparison_wording import detail_tables, finding, footnote, summary_tables
from loopharness.evals.reporters.wording import case_facts, headline
from loopharness.evals.trials.model import TrialResult
from loopharness.evals.triggers.gatekeeping import Clearance

_COLOURS = {"PASS": "green", "FAIL": "red", "REGRESSION": "red", "ERROR": "yellow", "INCONCLUSIVE": "yellow"}
_CONCLUSION_COLOURS = {"better": "green", "worse": "red", "inconclusive": "yellow"}
_LABEL_WIDTH = 13
_MOST_ROWS = 30


def print_case(case: CaseResult) -> None:
    cost = dollars(case.cost.usd, case.cost.measured_usd)
    trials = f"{case.stability.passes}/{case.stability.samples} trials passed, " if case.stability.performed else ""
    _print_outcome(case.label, f"{case.case_id}  ({trials}{case.seconds:.1f} s, {cost})")


def print_trial(trial: TrialResult) -> None:
    figures = f"{trial.seconds:.1f} s, {dollars(trial.cost.usd, trial.cost.measured_usd)}"
    _print_outcome(trial.outcome.upper(), f"{trial.case_id}, {trial.variant}, trial {trial.repetition}  ({figures})")


def print_comparison(comparison: Comparison) -> None:
    for table in (*detail_tables(comparison, most=_MOST_ROWS), *summary_tables(comparison)):
        say(f"\n{table.title}", bold=True)
        print_table(table.headers, table.rows)
        if table.omitted:
            say(table.omission)
    say()
    for contrast in comparison.candidates:
        say(finding(comparison, contrast), colour=_CONCLUSION_COLOURS[contrast.conclusion], bold=True)
    say(footnote(comparison))
    if (page := Path(comparison.folder, "report.html")).exists():
        say(f"Report: {page}")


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


def _print_outcome(label: str, text: str) -> None:
    say(f"{label:<{_LABEL_WIDTH}}{text}", colour=_COLOURS[label])
