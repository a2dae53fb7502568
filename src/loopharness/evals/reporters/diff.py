"""`diff.md`: what differs from the baselines, for a person to read."""

import re

from loopharness.evals.regression.results import CaseResult, RunResults
from loopharness.evals.reporters.base import Reporter
from loopharness.evals.reporters.wording import case_facts, headline
from loopharness.support.words import dollars, one_line

_BASELINE_WORDS = {True: "PASS", False: "FAIL", None: "none"}


def render(results: RunResults) -> str:
    lines = [
        f"# {escaped(headline(results))}",
        "",
        f"Run {results.run_id}, trigger {escaped(results.trigger)}, mode {results.mode}.",
        "",
        "| Case | Baseline | Now | Cost |",
        "|---|---|---|---|",
        *map(_row, results.cases),
    ]
    for warning in results.warnings:
        lines += ["", f"Warning: {escaped(warning)}"]
    for case in sorted((case for case in results.cases if not case.passed), key=lambda case: not case.regression):
        lines += ["", f"## {case.label}: {escaped(case.case_id)}", ""]
        changed = [("Changed since the baseline", ", ".join(case.env_delta.details))] if case.env_delta.details else []
        lines += (f"- {label}: {code(text)}" for label, text in (*case_facts(case), *changed))
    return "\n".join(lines) + "\n"


def _row(case: CaseResult) -> str:
    cost = dollars(case.cost.usd, case.cost.measured_usd)
    return f"| {escaped(case.case_id)} | {_BASELINE_WORDS[case.baseline_passed]} | {case.label} | {cost} |"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text))


def code(text: str) -> str:
    """A code span that no text can end early."""
    text = text.replace("\r", "\\r").replace("\n", "\\n")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


REPORTER = Reporter("diff.md", render)
