"""Taking a snapshot. The user's index, HEAD and stash list are only read."""

import os
import stat
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from loopharness.project import Checkout
from loopharness.vcs.changes import ABSENT, RAW, UNTRACKED, read_changes
from loopharness.vcs.git import quoted
from loopharness.vcs.repository import TAGS, Repository
from loopharness.vcs.snapshots import MAX_FILE_BYTES, MAX_TOTAL_BYTES, store
from loopharness.vcs.snapshots.model import STASH, Contents, SavedFile, Snapshot, SnapshotError, is_within, lineage

# Uncommitted files that the command leaves alone are saved too, the smallest first, while they are cheap.
_MAX_BYSTANDERS = 2000
_MAX_BYSTANDER_BYTES = 20 * 1024 * 1024
_MAX_PATHSPECS = 100  # git matches each file against each pathspec


def take_snapshot(
    checkout: Checkout,
    paths: Iterable[str],
    refs: Collection[str] = (),
    *,
    command: str,
    session: str = "",
    known_tips: Collection[str] = (),
) -> Snapshot:
    """Save all uncommitted work, the exact bytes of all at or beneath `paths` that git does not ignore, and `refs`."""
    repository, started = Repository(checkout), time.time()
    affected = {os.path.relpath(checkout.top / path, checkout.top) for path in paths}
    contents = Contents(affected=sorted(affected), known_tips=list(known_tips))
    changed = _read_index(repository, contents)
    folders = [name for name in affected if _is_folder(checkout.top / name)]
    at_risk = affected | {name for name in changed if is_within(name, affected)} | _beneath(repository, folders)
    _save_files(repository, contents, at_risk, changed - at_risk)
    _note_folders(checkout.top, contents, at_risk)
    commits = _save_refs(repository, contents, refs) if refs else []
    header = {
        "time": round(started, 6),
        "command": command,
        "session": session,
        "worktree": store.worktree_of(checkout),
        "branch": repository.branch,
        "head": repository.head,
        "files": len(at_risk & {*contents.files, *contents.absent}),
        "refs": sorted(contents.refs),
    }
    return store.save(repository, header, contents, filter(None, (repository.head, *commits)))


def stash_list(repository: Repository) -> list[tuple[str, str]]:
    if STASH not in repository.refs:
        return []
    entries = repository.git.names("log", "-z", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--")
    return [entry.partition(" ")[::2] for entry in entries]


def _read_index(repository: Repository, contents: Contents) -> set[str]:
    """Note how the index differs from HEAD, and return the files that may differ from the index."""
    unstaged, untracked, staged = repository.git.names_of_each(
        ("diff-files", *RAW, "--ignore-submodules"),
        UNTRACKED,
        ("diff-index", "--cached", *RAW, "--ignore-submodules=none", repository.head or repository.empty_tree, "--"),
    )
    staged_changes, changes = list(read_changes(staged)), list(read_changes(unstaged))
    contents.staged = {c.path: [] if c.mode == ABSENT else [f"{c.mode} {c.sha} 0"] for c in staged_changes}
    if any(change.status == "U" for change in staged_changes):
        for record in repository.git.names("ls-files", "--unmerged", "-z"):
            entry, _, name = record.partition("\t")
            contents.staged.setdefault(name, []).append(entry)
    contents.intended = [change.path for change in changes if change.status == "A"]
    return {*(change.path for change in changes), *contents.staged, *(n for n in untracked if not n.endswith("/"))}


def _beneath(repository: Repository, folders: list[str]) -> set[str]:
    """Tracked files, and untracked folders with all that are in them. A file that git calls unchanged is saved too:
    line-ending conversion or a clean filter may mean that a checkout gives other bytes."""
    if not folders:
        return set()
    pathspecs = [f":(literal){name}" for name in folders] if len(folders) <= _MAX_PATHSPECS else []
    scope = set(folders)
    listed = repository.git.names(*UNTRACKED, "--cached", "--directory", "--", *pathspecs)
    names = {name.rstrip("/") for name in listed}
    top = repository.checkout.top
    for untracked in (name for name in listed if name.endswith("/")):
        names |= {
            os.path.relpath(folder, top) for folder, inner, files in os.walk(top / untracked) if not inner + files
        }
    return {name for name in names if is_within(name, scope)}


def _save_files(repository: Repository, contents: Contents, at_risk: set[str], bystanders: set[str]) -> None:
    top, regular = repository.checkout.top, {}
    for name in sorted(at_risk | bystanders):
        try:
            status = os.lstat(f"{top}/{name}")
        except (FileNotFoundError, NotADirectoryError):
            contents.absent.append(name)
            continue
        if stat.S_ISLNK(status.st_mode):
            contents.files[name] = SavedFile(status.st_mode, 0, os.readlink(top / name))
        elif stat.S_ISREG(status.st_mode):
            regular[name] = status
        elif name in bystanders or name in contents.staged:
            contents.left_out.append(name)
    needed = [name for name in regular if name in at_risk]
    _check_limits({name: regular[name].st_size for name in needed})
    spare: list[str] = []
    room = _MAX_BYSTANDER_BYTES
    for name in sorted(regular.keys() - at_risk, key=lambda name: regular[name].st_size):
        room -= regular[name].st_size
        fits = room >= 0 and len(spare) < _MAX_BYSTANDERS and os.access(top / name, os.R_OK)
        (spare if fits else contents.left_out).append(name)
    if names := needed + spare:
        listing = b"".join(quoted(name) + b"\n" for name in names)
        blobs = repository.git.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing).split()
        for name, blob in zip(names, blobs, strict=True):
            contents.files[name] = SavedFile(regular[name].st_mode, regular[name].st_size, blob)


def _check_limits(sizes: dict[str, int]) -> None:
    for name, size in sizes.items():
        if size > MAX_FILE_BYTES:
            raise SnapshotError(f"`{name}` is over {MAX_FILE_BYTES >> 20} MB, too large for a snapshot.")
    if sum(sizes.values()) > MAX_TOTAL_BYTES:
        raise SnapshotError(f"The files add up to over {MAX_TOTAL_BYTES >> 20} MB, too much for a snapshot.")


def _note_folders(top: Path, contents: Contents, at_risk: set[str]) -> None:
    for name in {above for path in at_risk for above in lineage(path)} - contents.files.keys():
        if _is_folder(top / name):
            contents.folders[name] = stat.S_IMODE((top / name).stat().st_mode)


def _save_refs(repository: Repository, contents: Contents, names: Collection[str]) -> list[str]:
    """Returns the commits that the refs lead to."""
    existing = {name: ref.sha for name, ref in repository.refs.items() if not ref.points_to}
    contents.known_tips += sorted({*existing.values(), *filter(None, [repository.head])})
    existing |= {"HEAD": repository.head} if repository.head else {}
    contents.refs = {name: existing[name] for name in names if name in existing}
    contents.stashes = stash_list(repository) if STASH in names else []
    commits = [sha for sha, _ in contents.stashes]
    for name, sha in contents.refs.items():
        commit = repository.git.text("rev-parse", "--verify", f"{sha}^{{commit}}") if name.startswith(TAGS) else sha
        if commit != sha:
            contents.tags[sha] = repository.git.text("cat-file", "tag", sha) + "\n"
        commits.append(commit)
    return commits


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
