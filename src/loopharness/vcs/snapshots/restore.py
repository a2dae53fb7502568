"""Undo: bringing back what a command could have changed, and nothing else."""

import contextlib
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from loopharness.project import Checkout, find_checkout
from loopharness.support.files import write_atomic
from loopharness.vcs.changes import Index
from loopharness.vcs.git import records
from loopharness.vcs.repository import HEADS, Repository
from loopharness.vcs.snapshots import store
from loopharness.vcs.snapshots.capture import take_snapshot
from loopharness.vcs.snapshots.file_plan import FilePlan
from loopharness.vcs.snapshots.model import Contents, Snapshot, SnapshotError, folders_above, lineage
from loopharness.vcs.snapshots.rewind import Rewind, apply_rewind, plan_rewind


@dataclass(kw_only=True)
class Restored:
    snapshot: str
    top: Path
    before: str | None = None  # the snapshot of the state that was replaced; None if nothing had to change
    files: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    refs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def restore(checkout: Checkout, snapshot: Snapshot, paths: Sequence[Path] = ()) -> Restored:
    """With `paths`, only those come back, and no ref moves. The present state is saved first."""
    checkout = _checkout_for(checkout, snapshot)
    repository, top = Repository(checkout), checkout.top
    contents = store.contents_of(repository, snapshot)
    rewind = Rewind(repository.head) if paths else plan_rewind(repository, snapshot, contents)
    plan = FilePlan(repository, snapshot, contents, rewind.head, {os.path.relpath(path, top) for path in paths})
    result = Restored(
        snapshot=snapshot.id,
        top=top,
        files=sorted([*plan.writes, *plan.checkouts]),
        removed=sorted(plan.removals),
        staged=sorted(plan.staging),
        refs=rewind.refs,
        notes=rewind.notes + plan.notes,
    )
    if not (result.files or result.removed or result.staged or result.refs or plan.folders):
        return result
    if plan.staging and (checkout.git_dir / "index.lock").exists():
        raise SnapshotError(f"Another git process holds {checkout.git_dir / 'index.lock'}. Nothing was changed.")
    touched = {*result.files, *result.removed, *result.staged}
    command = f"loopharness undo {snapshot.id}"
    result.before = take_snapshot(checkout, touched, rewind.refs, command=command, undoing=contents).id
    _restore_index(repository, plan.staging)
    _restore_files(repository, contents, plan)
    apply_rewind(repository, snapshot, contents, rewind)
    if intended := [name for name in contents.intended if name in touched and os.path.lexists(top / name)]:
        adding = ("add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        repository.git.text("--literal-pathspecs", *adding, stdin=records(intended))
    repository.git.run("update-index", "-q", "--unmerged", "--refresh")
    return result


def _restore_index(repository: Repository, staging: Index) -> None:
    if staging:
        repository.git.text("update-index", "--force-remove", "-z", "--stdin", stdin=records(staging))
        lines = (f"{entry}\t{name}" for name, entries in staging.items() for entry in entries)
        repository.git.text("update-index", "-z", "--index-info", stdin=records(lines))


def _restore_files(repository: Repository, contents: Contents, plan: FilePlan) -> None:
    top = repository.checkout.top
    for name in plan.removals:
        (top / name).unlink(missing_ok=True)
    for name in plan.removals:
        with contextlib.suppress(OSError):
            for above in list(lineage(name))[1:-1]:
                if above not in contents.folders:
                    (top / above).rmdir()
    needed = {*plan.folders, *folders_above([*plan.writes, *plan.folders])}
    made = sorted(name for name in needed if not os.path.lexists(top / name))
    for name in made:
        with contextlib.suppress(NotADirectoryError):
            (top / name).mkdir()
    for name, file in plan.writes.items():
        if not (top / name).is_symlink():
            for folder, _, _ in os.walk(top / name, topdown=False):
                os.rmdir(folder)
        if stat.S_ISLNK(file.mode):
            (top / name).unlink(missing_ok=True)
            (top / name).symlink_to(file.content)
    for name, blob in store.blobs(repository, {n: file for n, file in plan.writes.items() if stat.S_ISREG(file.mode)}):
        write_atomic(top / name, blob, private=True)
        (top / name).chmod(stat.S_IMODE(plan.writes[name].mode))
    if plan.checkouts:
        repository.git.text("checkout-index", "--force", "--index", "-z", "--stdin", stdin=records(plan.checkouts))
    for name in reversed(made):
        if name in contents.folders and (top / name).is_dir():
            (top / name).chmod(contents.folders[name])


def _checkout_for(checkout: Checkout, snapshot: Snapshot) -> Checkout:
    """The work tree that the snapshot came from. One that was removed is added again."""
    top = Path(snapshot.worktree) if snapshot.worktree else checkout.main_top or checkout.top
    if not (top / ".git").exists():
        repository = Repository(checkout)
        tip = repository.refs.get(f"{HEADS}{snapshot.branch}")
        start = [str(snapshot.branch)] if tip and tip.sha == snapshot.head else ["--detach", str(snapshot.head)]
        store.change_refs(repository, "worktree", "add", "--quiet", "--force", str(top), *start)
    found = find_checkout(top)
    if found is None or found.common_dir != checkout.common_dir:
        raise SnapshotError(f"Snapshot {snapshot.id} came from {top}, which is no longer part of this repository.")
    return found
