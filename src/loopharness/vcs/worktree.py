"""Tree ids for comparing the work tree with itself over time, or with a commit. The user's index is never written."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from loopharness.project import Checkout
from loopharness.vcs.git import Git, GitError, records

_PLAIN = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.fsmonitor=false")


def worktree_id(checkout: Checkout, exclude: Sequence[str] = (), env: Mapping[str, str] | None = None) -> str:
    """The tree of all tracked and untracked files that are not ignored. `exclude` holds pathspecs from the top."""
    git = Git(checkout.top)
    with _scratch_index(checkout, env or {}) as env:
        _stop_overlooking(git, env)
        added = git.run(*_PLAIN, "add", "--all", "--ignore-errors", env=env, timeout=600)
        # Status 1 is for what git cannot add at all, such as a nested repository with no commit.
        if added.status not in (0, 1):
            raise GitError(f"The files in {checkout.top} cannot be read: {added.errors.strip() or 'git timed out'}")
        return _write_tree(git, env, exclude)


def commit_tree_id(
    checkout: Checkout, commit: str, exclude: Sequence[str] = (), env: Mapping[str, str] | None = None
) -> str:
    """What `worktree_id` gives for a clean checkout of `commit`."""
    git = Git(checkout.top)
    with _scratch_index(checkout, env or {}) as env:
        git.text(*_PLAIN, "read-tree", commit, env=env)
        return _write_tree(git, env, exclude)


@contextlib.contextmanager
def _scratch_index(checkout: Checkout, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="loopharness-") as folder:
        index = Path(folder, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(checkout.git_dir / "index", index)  # git needs its time to notice an edit in the same second
        yield {**env, "GIT_INDEX_FILE": str(index)}


def _stop_overlooking(git: Git, env: Mapping[str, str]) -> None:
    """Edits count even in files marked assume-unchanged or skip-worktree."""
    flagged = [(entry[0], entry[2:]) for entry in git.names("ls-files", "-v", "-z", env=env) if entry[0] != "H"]
    assumed = [path for flag, path in flagged if flag in "hs"]
    skipped = [path for flag, path in flagged if flag in "Ss" and os.path.lexists(git.folder / path)]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            git.text(*_PLAIN, "update-index", option, "-z", "--stdin", stdin=records(paths), env=env)


def _write_tree(git: Git, env: Mapping[str, str], exclude: Sequence[str]) -> str:
    if exclude and (paths := git.names("ls-files", "-z", "--", *exclude, env=env)):
        git.text(*_PLAIN, "update-index", "--force-remove", "-z", "--stdin", stdin=records(paths), env=env)
    return git.text(*_PLAIN, "write-tree", env=env)
