"""A file's content now, and what it was before a session changed it."""

import io
import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from loopharness.support.records import Model
from loopharness.vcs.git import Git, GitError, records

MAX_TEXT_BYTES = 1024 * 1024
# Not a merge commit, whose changes are others' work.
_OWN_WORK = re.compile(r"commit(?! \(merge)|cherry-pick|revert|am:|.*? \((pick|continue|squash|fixup|reword)\):")


class Content(Model):
    """A file at one moment. One that is absent has empty text."""

    exists: bool = True
    text: str | None = None  # None when it is binary or huge
    stamp: str = ""  # what tells such a file's versions apart

    @classmethod
    def of(cls, file: Path) -> "Content":
        if not file.is_file():
            return cls(exists=False, text="")
        status = file.stat()
        text = _as_text(file.read_bytes()) if status.st_size <= MAX_TEXT_BYTES else None
        return cls(text=text, stamp=f"{status.st_size} {status.st_mtime_ns}" if text is None else "")


@dataclass(frozen=True)
class Earlier:
    """The versions of a file whose code is not the session's."""

    here: list[Content]  # as the session found it, then as a pull, merge or checkout left it
    moved_from: list[Content] = field(default_factory=list)


def head_moves(git: Git, *, limit: int = -1) -> list[str]:
    """HEAD's reflog, newest first."""
    log = git.query("log", "-g", f"--max-count={limit}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    return log.split("\n") if log else []


def earlier_versions(git: Git, then: str, now: str, last_move: str) -> dict[str, Earlier]:
    """For each file that differs between two trees. `last_move` was the newest of `head_moves` at the first."""
    fields = iter(git.names("diff-tree", "-r", "-z", "--relative", "-M", "--name-status", then, now))
    here: dict[str, list[str]] = {}
    moved_from: dict[str, list[str]] = {}
    for status in fields:
        paths = [next(fields) for _ in range(2 if status.startswith("R") else 1)]
        here |= {path: [f"{then}:./{path}"] for path in paths}
        moved_from |= {path: [f"{then}:./{paths[0]}"] for path in paths[1:]}
    if here and (parents := _parents_of_own_commits(git, last_move)) is not None:
        for path, names in here.items():
            names.append(f"{parents.get(path, 'HEAD')}:./{path}")
    contents = _contents(git, [name for names in here.values() for name in names])
    return {
        path: Earlier([contents[name] for name in names], [contents[name] for name in moved_from.get(path, ())])
        for path, names in here.items()
    }


def _parents_of_own_commits(git: Git, last_move: str) -> dict[str, str] | None:
    """Each file's last commit before the session's own. None unless a pull, merge or checkout brought others' code."""
    moves = [move.split(" ", 2) for move in itertools.takewhile(last_move.__ne__, head_moves(git))]
    own = [commit for commit, _, reason in moves if _OWN_WORK.match(reason)]
    if len(own) == len(moves):
        return None
    left_behind = set(git.text("rev-list", *own, "--not", "HEAD", "--").split()) if own else set()
    return {
        path: f"{commit}^"
        for commit in own  # newest first, so that the oldest wins
        if commit not in left_behind
        for path in git.names("diff-tree", "-r", "-z", "--root", "--relative", "--no-commit-id", "--name-only", commit)
    }


def _contents(git: Git, names: list[str]) -> dict[str, Content]:
    """Two git processes for any number of `REVISION:PATH` names. A huge file is never read."""
    contents = dict.fromkeys(names, Content(exists=False, text=""))
    answers = io.BytesIO(_cat_file(git, "--batch-check", list(contents)))
    small = {}
    for name in contents:
        answer = b"".join(answers.readline() for _ in range(name.count("\n") + 1))
        if blob := re.fullmatch(r"(\w+) blob (\d+)\n", os.fsdecode(answer)):
            contents[name] = Content(stamp=blob[1])
            if int(blob[2]) <= MAX_TEXT_BYTES:
                small[name] = blob[1]
    blobs = io.BytesIO(_cat_file(git, "--batch", list(small.values())))
    for name in small:
        size = int(blobs.readline().split()[2])
        if (text := _as_text(blobs.read(size + 1)[:-1])) is not None:
            contents[name] = Content(text=text)
    return contents


def _cat_file(git: Git, mode: str, names: list[str]) -> bytes:
    finished = git.run("cat-file", mode, "-z", stdin=records(names))
    if not finished.ok:
        raise GitError(f"Earlier versions of the changed files cannot be read: {finished.errors.strip()}")
    return finished.stdout


def _as_text(data: bytes) -> str | None:
    return None if b"\0" in data else data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
