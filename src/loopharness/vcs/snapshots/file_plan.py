"""Which files and index entries an undo has to change."""

import functools
import os
import stat

from loopharness.support.errors import InputError
from loopharness.vcs.changes import Index, index_entries
from loopharness.vcs.repository import Repository
from loopharness.vcs.snapshots import store
from loopharness.vcs.snapshots.model import Contents, SavedFile, Snapshot, folders_above, within


class FilePlan:
    """`head` is the commit that will be checked out afterwards. Only what differs from the snapshot is touched."""

    def __init__(
        self, repository: Repository, snapshot: Snapshot, contents: Contents, head: str | None, asked: set[str]
    ) -> None:
        self._repository, self._top, self._contents = repository, repository.checkout.top, contents
        self._real_path = functools.cache(os.path.realpath)
        self._tree = functools.cache(self._read_tree)
        self._index = index_entries(repository.git)
        self._old_head, self._new_head = self._tree(snapshot.head), self._tree(head)
        self._old_index = {name: entries for name, entries in (self._old_head | contents.staged).items() if entries}
        names = self._names(snapshot, asked)
        wanted = {name: self._old_index.get(name, []) for name in names - contents.folders.keys()}
        if head != repository.head:
            wanted = self._following_head() | wanted

        self.staging = {name: entries for name, entries in wanted.items() if self._index.get(name, []) != entries}
        self.staging |= {name: [] for name in contents.intended if name in names}
        self.writes = self._differing({name: contents.files[name] for name in names & contents.files.keys()})
        self.checkouts: set[str] = set()
        self.removals = {name for name in names.intersection(contents.absent) if self._is_file(name)}
        self.folders = [name for name in names & contents.folders.keys() if not os.path.lexists(self._top / name)]
        self.notes: list[str] = []
        self._take_from_index(wanted, names)
        self._clear_the_way()

    def _names(self, snapshot: Snapshot, asked: set[str]) -> set[str]:
        """What was asked for, or else what the command could have changed."""
        contents = self._contents
        held = {*contents.files, *contents.absent, *contents.staged, *contents.intended, *contents.folders}
        held.update(self._old_index if asked else ())
        for name in asked:
            if not within(held, {name}):
                raise InputError(f"Snapshot {snapshot.id} has nothing at {self._top / name}.")
        if not contents.exact:
            held -= {name for name in contents.absent if self._is_newcomer(name)}
        return within(held, asked or set(contents.affected))

    def _is_newcomer(self, absent: str) -> bool:
        """Where git knew no file, one that is there now is later work, unless the command itself checked it out."""
        was_known = absent in self._old_index or absent in self._old_head
        return not was_known and (absent in self._new_head or absent not in self._index)

    def _following_head(self) -> Index:
        """The entries that change with the commit, but for those that have been staged since."""
        present = self._tree(self._repository.head)
        return {
            name: self._new_head.get(name, [])
            for name in {*present, *self._new_head}
            if self._index.get(name) == present.get(name) != self._new_head.get(name)
        }

    def _take_from_index(self, wanted: Index, names: set[str]) -> None:
        """A file that was not saved was as the index had it."""
        contents, modified = self._contents, set(self._repository.git.names("ls-files", "--modified", "-z"))
        for name in wanted.keys() - {*contents.files, *contents.absent, *contents.left_out}:
            is_edited = os.path.lexists(self._top / name) and (name in modified or name not in self._index)
            if (is_edited and name not in names) or (name not in self.staging and name not in modified):
                continue
            if wanted[name]:
                self.checkouts.add(name)
            elif self._is_file(name):
                self.removals.add(name)

    def _read_tree(self, commit: str | None) -> Index:
        listing = self._repository.git.names("ls-tree", "-r", "-z", "--full-tree", commit) if commit else []
        fields = (record.partition("\t") for record in listing)
        return {name: [f"{entry[:6]} {entry.rpartition(' ')[2]} 0"] for entry, _, name in fields}

    def _is_file(self, name: str) -> bool:
        """A file or a symlink, and really in the work tree: not behind a symlink that has replaced a folder."""
        path = f"{self._top}/{name}"
        folder = path.rpartition("/")[0]
        return (os.path.islink(path) or os.path.isfile(path)) and self._real_path(folder) == folder

    def _differing(self, files: dict[str, SavedFile]) -> dict[str, SavedFile]:
        alike, same = {}, set()
        for name, file in files.items():
            status = os.lstat(self._top / name) if self._is_file(name) else None
            if status and stat.S_ISLNK(status.st_mode) and stat.S_ISLNK(file.mode):
                same |= {name} if os.readlink(self._top / name) == file.content else set()
            elif status and (status.st_mode, status.st_size) == (file.mode, file.size):
                alike[name] = file
        same |= {name for name, blob in store.blobs(self._repository, alike) if (self._top / name).read_bytes() == blob}
        return {name: file for name, file in files.items() if name not in same}

    def _clear_the_way(self) -> None:
        coming = [*self.writes, *self.checkouts]
        self.removals |= set(filter(self._is_file, folders_above(coming)))
        for name in coming:
            if os.path.isdir(f"{self._top}/{name}") and (path := self._top / name).resolve() == path:
                inside = (str(one.relative_to(self._top)) for one in path.rglob("*"))
                if any(self._is_file(one) and one not in self.removals for one in inside):
                    self.writes.pop(name, None)
                    self.checkouts.discard(name)
                    self.notes.append(f"{name} is now a folder with later work in it. Move that away, and undo again.")
