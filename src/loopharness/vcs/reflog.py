"""Commits made between two moments, read from the files of HEAD's reflog so that no process is needed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from loopharness.project import Checkout
from loopharness.vcs.repository import head_branch

_ENTRY = re.compile(r"^\w+ (\w+) .*> (\d+) [-+]\d+\t(.*)", re.MULTILINE)
_MAKES_A_COMMIT = re.compile(
    r"(?:commit|cherry-pick|revert|am)\b|[^:]*(?:\((?:pick|reword|edit|squash|fixup|merge|continue)\):|: Merge made by)"
)
_SWITCH = re.compile(r"checkout: moving from (\S+) to ")


@dataclass(frozen=True)
class Commit:
    sha: str
    branch: str  # empty on a detached HEAD
    time: int


def bookmarks(checkout: Checkout) -> dict[str, int]:
    """The size of the reflog of each work tree that keeps one."""
    logs = [checkout.common_dir / "logs/HEAD", *checkout.common_dir.glob("worktrees/*/logs/HEAD")]
    return {str(log): log.stat().st_size for log in logs if log.exists()}


def commits_since(checkout: Checkout, earlier: dict[str, int]) -> list[Commit]:
    """Oldest first within each work tree."""
    grown = (log for log, size in bookmarks(checkout).items() if size > earlier.get(log, 0))
    return [commit for log in grown for commit in reversed(list(_newest_first(Path(log), earlier.get(log, 0))))]


def _newest_first(log: Path, offset: int) -> Iterator[Commit]:
    with log.open("rb") as file:
        file.seek(offset)
        entries = _ENTRY.findall(os.fsdecode(file.read()))
    branch = head_branch(log.parent.parent) or ""
    for sha, time, message in reversed(entries):
        if _MAKES_A_COMMIT.match(message):
            yield Commit(sha, branch, int(time))
        elif switch := _SWITCH.match(message):
            branch = "" if re.fullmatch(r"[0-9a-f]{40,}", switch[1]) else switch[1]
