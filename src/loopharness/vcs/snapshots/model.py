"""What a snapshot holds. Names are relative to the work tree, and need not be valid UTF-8."""

import functools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from loopharness.support.errors import HarnessError

VERSION = 1
STASH = "refs/stash"
TOP = "."


class SnapshotError(HarnessError):
    """A snapshot cannot be taken, found or restored."""


class SavedFile(NamedTuple):
    mode: int  # as lstat gave it
    size: int
    content: str  # the id of a blob with the file's exact bytes, or a symlink's target


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """What is needed to list it."""

    commit: str
    time: float
    command: str
    session: str
    worktree: str  # the path of a linked work tree; empty for the main one
    branch: str | None
    head: str | None
    files: int  # how many the command could have changed
    refs: list[str]

    @property
    def id(self) -> str:
        return self.commit[:8]


@dataclass(kw_only=True)
class Contents:
    """The index is `head` plus `staged`. A tracked file in neither `files` nor `absent` was as the index has it."""

    affected: list[str] = field(default_factory=list)  # the files and folders that the command could have changed
    files: dict[str, SavedFile] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    exact: bool = False  # each absent file is one that the command will create, as only undo can know
    left_out: list[str] = field(default_factory=list)  # changed, but unaffected and too large to keep
    folders: dict[str, int] = field(default_factory=dict)  # with their modes
    staged: dict[str, list[str]] = field(default_factory=dict)  # `MODE ID STAGE` entries; none if removed
    intended: list[str] = field(default_factory=list)  # by `git add --intent-to-add`
    refs: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)  # the text of annotated tags, which no commit can keep alive
    stashes: list[tuple[str, str]] = field(default_factory=list)  # newest first, each with its message
    known_tips: list[str] = field(default_factory=list)  # commits behind these are not later work


def lineage(name: str) -> Iterator[str]:
    """`name`, then each folder above it, ending with TOP."""
    while name and name != TOP:
        yield name
        name = name.rpartition("/")[0]
    yield TOP


def folders_above(names: Iterable[str]) -> set[str]:
    """Ending with TOP."""
    return {above for folder in {name.rpartition("/")[0] for name in names} for above in lineage(folder)}


def within(names: Iterable[str], scope: Collection[str]) -> set[str]:
    """Those of `names` that are in `scope`, or beneath a folder in it."""

    @functools.cache
    def covers(folder: str) -> bool:
        return any(above in scope for above in lineage(folder))

    return {name for name in names if name in scope or covers(name.rpartition("/")[0])}
