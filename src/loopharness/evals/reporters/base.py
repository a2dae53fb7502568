"""What a reporter is, and writing a run's reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from loopharness.evals.extensions.registry import find
from loopharness.evals.regression.results import RunResults
from loopharness.support.files import write_atomic

ALWAYS_WRITTEN = ("json", "diff", "junit")


@dataclass(frozen=True)
class Reporter:
    file_name: str  # in the run's folder
    render: Callable[[RunResults], str]


def write_reports(results: RunResults, folder: Path, more: Iterable[str] = ()) -> None:
    for name in dict.fromkeys((*ALWAYS_WRITTEN, *more)):
        reporter: Reporter = find("reporter", name)
        write_atomic(folder / reporter.file_name, reporter.render(results), private=True)
