"""Undo: bringing back what a command could have changed, and nothing else."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from loopharness.project import Checkout, find_checkout
from loopharness.support.errors import InputError
from loopharness.support.files import write_atomic
from loopharness.vcs.changes import Index, index_entries
from loopharness.vcs.git import records
from loopharness.vcs.repository import HEADS, Repository
from loopharness.vcs.snapshots import MAX_FILE_BYTES, store
from loopharness.vcs.snapshots.capture import take_snapshot
from loopharness.vcs.snapshots.model import Contents, SavedFile, Snapshot, SnapshotError, is_within, lineage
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
    plan = _Plan(repository, snapshot, contents, rewind, {os.path.relpath(path, top) for path in paths})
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
    result.before = take_snapshot(checkout, touched, rewind.refs, command=command, known_tips=contents.known_tips).id
    _restore_index(repository, plan.staging)
    _restore_files(repository, contents, plan)
    apply_rewind(repository, snapshot, contents, rewind)
    if intended := [name for name in contents.intended if name in touched and os.path.lexists(top / name)]:
        adding = ("add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        repository.git.text("--literal-pathspecs", *adding, stdin=records(intended))
    repository.git.run("update-index", "-q", "--unmerged", "--refresh")
    return result


class _Plan:
    """Only what differs from the snapshot is touched."""

    def __init__(
        self, repository: Repository, snapshot: Snapshot, contents: Contents, rewind: Rewind, asked: set[str]
    ) -> None:
        self._repository, self._top, self._contents = repository, repository.checkout.top, contents
        self.notes: list[str] = []
        now = index_entries(repository.git)
        modified = set(repository.git.names("ls-files", "--modified", "-z"))
        committed, old_head = self._tree(rewind.head), self._tree(snapshot.head)
        then = {name: entries for name, entries in (old_head | contents.staged).items() if entries}
        held = {*contents.files, *contents.absent, *contents.staged, *contents.intended, *contents.folders}
        for name in asked:
            if not any(is_within(other, {name}) for other in (*held, *then)):
                raise InputError(f"Snapshot {snapshot.id} has nothing at {self._top / name}.")
        scope = asked or set(contents.affected)
        names = {name for name in (held | then.keys() if asked else held) if is_within(name, scope)}
        # A path that was only named, and that git never knew, has no earlier state: what is there now is later work.
        names -= {
            n for n in contents.absent if n not in then and n not in old_head and (n in committed or n not in now)
        }
        wanted = {name: then.get(name, []) for name in names - contents.folders.keys()}
        if rewind.head != repository.head:
            present = self._tree(repository.head)
            for name in {*present, *committed} - names:
                if present.get(name) != committed.get(name) and now.get(name) == present.get(name):
                    wanted[name] = committed.get(name, [])

        self.staging = {name: entries for name, entries in wanted.items() if now.get(name, []) != entries}
        self.staging |= {name: [] for name in contents.intended if name in names}
        self.writes = self._differing({name: contents.files[name] for name in names & contents.files.keys()})
        self.removals = {name for name in names.intersection(contents.absent) if self._is_file(name)}
        self.checkouts = set()
        for name in wanted.keys() - {*contents.files, *contents.absent, *contents.left_out}:
            exists = os.path.lexists(self._top / name)
            is_later_work = name not in names and exists and (name in modified or name not in now)
            if is_later_work or (name not in self.staging and name not in modified):
                continue
            if wanted[name]:
                self.checkouts.add(name)
            elif self._is_file(name):
                self.removals.add(name)
        self.folders = [name for name in names & contents.folders.keys() if not os.path.lexists(self._top / name)]
        self._clear_the_way()

    def _tree(self, commit: str | None) -> Index:
        listing = self._repository.git.names("ls-tree", "-r", "-z", "--full-tree", commit) if commit else []
        fields = (record.partition("\t") for record in listing)
        return {name: [f"{entry[:6]} {entry.rpartition(' ')[2]} 0"] for entry, _, name in fields}

    def _is_file(self, name: str) -> bool:
        """A file or a symlink, and really in the work tree: not behind a symlink that has replaced a folder."""
        path = self._top / name
        return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent

    def _differing(self, files: dict[str, SavedFile]) -> dict[str, SavedFile]:
        alike, same = {}, set()
        for name, file in files.items():
            status = os.lstat(self._top / name) if self._is_file(name) else None
            if status and stat.S_ISLNK(status.st_mode) and stat.S_ISLNK(file.mode):
                same |= {name} if os.readlink(self._top / name) == file.content else set()
            elif status and (status.st_mode, status.st_size) == (file.mode, file.size):
                alike[name] = file
        same |= {name for name, blob in _blobs(self._repository, alike) if (self._top / name).read_bytes() == blob}
        return {name: file for name, file in files.items() if name not in same}

    def _clear_the_way(self) -> None:
        for name in [*self.writes, *self.checkouts]:
            self.removals |= {above for above in list(lineage(name))[1:] if self._is_file(above)}
            path = self._top / name
            if path.is_dir() and path.resolve() == path:
                inside = (str(one.relative_to(self._top)) for one in path.rglob("*"))
                if any(self._is_file(one) and one not in self.removals for one in inside):
                    self.writes.pop(name, None)
                    self.checkouts.discard(name)
                    self.notes.append(f"{name} is now a folder with later work in it. Move that away, and undo again.")


def _restore_index(repository: Repository, staging: Index) -> None:
    if staging:
        repository.git.text("update-index", "--force-remove", "-z", "--stdin", stdin=records(staging))
        lines = (f"{entry}\t{name}" for name, entries in staging.items() for entry in entries)
        repository.git.text("update-index", "-z", "--index-info", stdin=records(lines))


def _restore_files(repository: Repository, contents: Contents, plan: _Plan) -> None:
    top = repository.checkout.top
    for name in plan.removals:
        (top / name).unlink(missing_ok=True)
    for name in plan.removals:
        with contextlib.suppress(OSError):
            for above in list(lineage(name))[1:-1]:
                if above not in contents.folders:
                    (top / above).rmdir()
    needed = {above for name in plan.writes for above in list(lineage(name))[1:]} | set(plan.folders)
    made = sorted({above for name in needed for above in lineage(name) if not os.path.lexists(top / above)})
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
    for name, blob in _blobs(repository, {n: file for n, file in plan.writes.items() if stat.S_ISREG(file.mode)}):
        write_atomic(top / name, blob, private=True)
        (top / name).chmod(stat.S_IMODE(plan.writes[name].mode))
    if plan.checkouts:
        repository.git.text("checkout-index", "--force", "--index", "-z", "--stdin", stdin=records(plan.checkouts))
    for name in reversed(made):
        if name in contents.folders and (top / name).is_dir():
            (top / name).chmod(contents.folders[name])


def _blobs(repository: Repository, files: dict[str, SavedFile]) -> Iterator[tuple[str, bytes]]:
    """Read in batches, so that memory stays near the size of the largest file."""
    batches, size = defaultdict(list), 0
    for name, file in files.items():
        size += file.size
        batches[size // MAX_FILE_BYTES].append(name)
    for names in batches.values():
        yield from zip(names, store.read_blobs(repository, [files[name] for name in names]), strict=True)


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
