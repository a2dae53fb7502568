"""What a reporter is, and writing a job's reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from loopharness.evals.comparison.results import Comparison
from loopharness.evals.extensions.registry import find
from loopharness.evals.regression.results import RunResults
from loopharness.support.errors import InputError
from loopharness.support.files import write_atomic

Text = str | Iterable[str]  # in pieces, where the whole might not fit in memory
_FOR_EVERY_RUN = ("json", "diff", "junit")
_FOR_EVERY_COMPARISON = ("json", "markdown", "junit", "html")


@dataclass(frozen=True)
class Reporter:
    file_name: str  # in the run's folder
    render: Callable[[RunResults], Text]
    render_comparison: Callable[[Comparison], Text] | None = None


def check_reporters(names: Iterable[str], *, for_comparison: bool) -> None:
    """Raise before a job is paid for, if one of these could not report on it."""
    for name in names:
        find("reporter", name)
        if for_comparison:
            _comparison_renderer(name)


def report(name: str, results: RunResults | Comparison) -> Text:
    reporter: Reporter = find("reporter", name)
    return reporter.render(results) if isinstance(results, RunResults) else _comparison_renderer(name)(results)


def write_report(name: str, results: RunResults | Comparison, folder: Path) -> None:
    write_atomic(folder / find("reporter", name).file_name, report(name, results), private=True)


def write_reports(results: RunResults | Comparison, folder: Path, more: Iterable[str] = ()) -> None:
    usual = _FOR_EVERY_RUN if isinstance(results, RunResults) else _FOR_EVERY_COMPARISON
    for name in dict.fromkeys((*usual, *more)):
        write_report(name, results, folder)


def _comparison_renderer(name: str) -> Callable[[Comparison], Text]:
    reporter: Reporter = find("reporter", name)
    if reporter.render_comparison is None:
        raise InputError(f"--reporter: `{name}` does not report on comparisons.")
    return reporter.render_comparison
