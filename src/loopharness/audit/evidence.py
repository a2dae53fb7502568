"""What an audit or a report covers, and the form of a check's result."""

import itertools
import math
import time
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from loopharness.context import Context
from loopharness.journal import Entry
from loopharness.loop.state import Run, all_runs, find_run, latest_run

DAYS_WITHOUT_A_RUN = 7
_KINDS = (
    "audit.",
    "gate.",
    "push.",
    "snapshot.",
    "pr.",
    "commit.",
    "rubric.",
    "tests.",
    "verify",
    "policy.",
    "secret.",
)


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    finding: str
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class Scope:
    """From a run's start until the next one's. With no run, the last few days."""

    context: Context
    run: Run | None
    until: float = math.inf

    @classmethod
    def of(cls, context: Context, run_id: str | None = None) -> "Scope":
        if run_id is None:
            return cls(context, latest_run(context.project))
        run = find_run(context.project, run_id)
        later = (other.started for other in all_runs(context.project) if other.started > run.started)
        return cls(context, run, min(later, default=math.inf))

    @property
    def is_latest(self) -> bool:
        return self.until == math.inf

    @property
    def title(self) -> str:
        return f"run {self.run.id}" if self.run else f"the last {DAYS_WITHOUT_A_RUN} days, with no run"

    @cached_property
    def started(self) -> float:
        return self.run.started if self.run else time.time() - DAYS_WITHOUT_A_RUN * 24 * 3600

    def entries(self, *kinds: str, any_work_tree: bool = False) -> list[Entry]:
        """Oldest first. `kinds` are prefixes."""
        root = str(self.context.project.root)
        return [entry for entry in self._all if entry.kind.startswith(kinds) and (any_work_tree or entry.root == root)]

    @cached_property
    def _all(self) -> list[Entry]:
        journal = self.context.journal
        if self.run:
            return list(
                itertools.takewhile(lambda e: e.time < self.until, journal.since(self.run.bookmark, kinds=_KINDS))
            )
        return list(itertools.takewhile(lambda e: e.time >= self.started, journal.newest_first(kinds=_KINDS)))[::-1]


def cite(entry: Entry) -> str:
    """As `loopharness log` shows it."""
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
    return f"journal {when} {entry.kind}: {' '.join(entry.summary.split())[:200]}"
