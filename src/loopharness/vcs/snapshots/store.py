"""Snapshots are commits in the reflog of a ref that points at an empty commit: gc keeps them, and no push sends one."""

import contextlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from loopharness.project import Checkout, find_checkout
from loopharness.support.errors import InputError, NewerFormatError
from loopharness.support.files import locked
from loopharness.vcs.changes import GITLINK
from loopharness.vcs.repository import Repository
from loopharness.vcs.snapshots import KEEP, MAX_FILE_BYTES
from loopharness.vcs.snapshots.model import VERSION, Contents, SavedFile, Snapshot, SnapshotError

REF = "refs/loopharness/snapshots"
_MANIFEST = "contents.json"
_SUBJECT = "loopharness snapshot"
_STALE_SECONDS = 5
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
_IDENTITY = {"GIT_COMMITTER_NAME": "loopharness", "GIT_COMMITTER_EMAIL": "loopharness@localhost"}
_EXPIRY_KEYS = (f"gc.{REF}.reflogExpire", f"gc.{REF}.reflogExpireUnreachable")


def save(
    repository: Repository, header: dict[str, Any], contents: Contents, blobs: Iterable[str], commits: Iterable[str]
) -> Snapshot:
    """`header` holds a Snapshot's fields. The snapshot keeps `blobs`, `commits` and all that is staged alive."""
    git = repository.git
    manifest = git.text("hash-object", "-w", "--stdin", stdin=json.dumps(vars(contents)).encode())
    staged = (entry.split()[1] for entries in contents.staged.values() for entry in entries if entry[:6] != GITLINK)
    kept = {*blobs, *staged}
    listing = "".join([f"100644 blob {manifest}\t{_MANIFEST}\n", *(f"100644 blob {sha}\t{sha}\n" for sha in kept)])
    empty_tree, tree = git.text("mktree", "--batch", stdin=f"\n{listing}".encode()).split()
    message = f"{_SUBJECT}\n\n{json.dumps({'version': VERSION, **header})}"
    commit = _commit(repository, tree, dict.fromkeys(commits), int(header["time"]), message)
    anchor = _commit(repository, empty_tree, (), 0, "Kept empty: loopharness keeps its snapshots in this ref's reflog")
    with locked(repository.checkout.common_dir / "loopharness/snapshots.lock"):
        for key in _EXPIRY_KEYS:
            if repository.settings.get(key) != "never":
                git.text("config", "--local", key, "never")
        _clear_stale_lock(repository.checkout.common_dir / f"{REF}.lock")
        # One process makes both moves, so that the ref ends up empty even if we are killed.
        moves = "".join(f"start\nupdate {REF} {target}\ncommit\n" for target in (commit, anchor))
        git.text(*_NO_HOOKS, "update-ref", "--create-reflog", "--stdin", stdin=moves.encode(), env=_IDENTITY)
        entries = int(git.text("rev-list", "--walk-reflogs", "--count", REF, "--"))
        if expired := [f"{REF}@{{{position}}}" for position in range(entries - 1, 2 * KEEP - 1, -1)]:
            git.text(*_NO_HOOKS, "reflog", "delete", *expired)
    return Snapshot(commit=commit, **header)


def snapshots(repository: Repository) -> list[Snapshot]:
    """Those of all work trees, newest first."""
    if REF not in repository.refs:
        return []
    found = []
    for record in repository.git.names(
        "log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%H %B", REF, "--"
    ):
        commit, _, message = record.partition(" ")
        if message.startswith(_SUBJECT):
            header = json.loads(message.removeprefix(_SUBJECT))
            if (version := header.pop("version")) > VERSION:
                raise NewerFormatError(f"Snapshot {commit[:8]}", version, VERSION)
            found.append(Snapshot(commit=commit, **header))
    return found


def repository_at(folder: Path) -> Repository:
    """Any repository will do: an agent may have discarded work outside its project."""
    if checkout := find_checkout(folder.resolve()):
        return Repository(checkout)
    raise SnapshotError(f"{folder} is not in a git repository, and snapshots are kept in git.")


def find_snapshot(repository: Repository, prefix: str | None) -> Snapshot:
    """The one whose id starts with `prefix`, or else the newest of this work tree or of one that is gone."""
    found, here = snapshots(repository), worktree_of(repository.checkout)
    if prefix is None:
        for snapshot in found:
            if snapshot.worktree == here or (snapshot.worktree and not os.path.exists(snapshot.worktree)):
                return snapshot
        raise SnapshotError("There is no snapshot of this work tree, so there is nothing to undo.")
    matching = [snapshot for snapshot in found if snapshot.commit.startswith(prefix)]
    if len(matching) != 1:
        problem = "More than one snapshot has" if matching else "No snapshot has"
        raise InputError(f"{problem} the id {prefix}. `loopharness snapshots` lists them.")
    return matching[0]


def worktree_of(checkout: Checkout) -> str:
    """The main work tree goes unnamed, so that its snapshots move with the repository."""
    return "" if checkout.git_dir == checkout.common_dir else str(checkout.top)


def contents_of(repository: Repository, snapshot: Snapshot) -> Contents:
    contents = Contents(**json.loads(repository.git.text("cat-file", "blob", f"{snapshot.commit}:{_MANIFEST}")))
    contents.files = {name: SavedFile(*fields) for name, fields in contents.files.items()}
    return contents


def blobs(repository: Repository, files: dict[str, SavedFile]) -> Iterator[tuple[str, bytes]]:
    """Read in batches, so that memory stays near the size of the largest file."""
    batches, size = defaultdict(list), 0
    for name, file in files.items():
        size += file.size
        batches[size // MAX_FILE_BYTES].append(name)
    for names in batches.values():
        yield from zip(names, _read_blobs(repository, [files[name] for name in names]), strict=True)


def _read_blobs(repository: Repository, files: list[SavedFile]) -> list[bytes]:
    finished = repository.git.run("cat-file", "--batch", stdin="".join(f"{file.content}\n" for file in files).encode())
    found, position = [], 0
    for file in files:
        start = finished.stdout.find(b"\n", position) + 1
        header = finished.stdout[position:start].split()
        if header[1:2] != [b"blob"] or not finished.ok:
            raise SnapshotError(f"Git no longer has the object {file.content}, so the snapshot is damaged.")
        position = start + int(header[2]) + 1
        found.append(finished.stdout[start : position - 1])
    return found


def change_refs(repository: Repository, *arguments: str) -> None:
    """Run a command that moves refs, whether or not git knows the user's name."""
    repository.git.text(*_NO_HOOKS, *arguments, env=None if repository.settings.get("user.email") else _IDENTITY)


def _clear_stale_lock(lock: Path) -> None:
    """Left by a git that was killed. A live one holds it for milliseconds."""
    with contextlib.suppress(FileNotFoundError):
        if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
            lock.unlink()


def _commit(repository: Repository, tree: str, parents: Iterable[str], epoch: int, message: str) -> str:
    """Written as an object, so that no identity, signing key or encoding from the user's config comes into it."""
    who = f"loopharness <loopharness@localhost> {epoch} +0000"
    lines = [
        f"tree {tree}",
        *(f"parent {sha}" for sha in parents),
        f"author {who}",
        f"committer {who}",
        "",
        message,
        "",
    ]
    return repository.git.text("hash-object", "-t", "commit", "-w", "--stdin", stdin="\n".join(lines).encode())
