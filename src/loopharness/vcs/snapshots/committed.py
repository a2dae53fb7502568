"""Files whose exact bytes the current commit already holds, found without reading them."""

import os
from collections.abc import Mapping

from loopharness.vcs.git import records
from loopharness.vcs.repository import Repository
from loopharness.vcs.snapshots.model import TOP

# Converting line endings or `$Id$` changes a file's size. These can change its bytes and keep the size.
_REWRITING_ATTRIBUTES = ("filter", "working-tree-encoding")


def committed_blobs(repository: Repository, sizes: Mapping[str, int]) -> dict[str, str]:
    """The blob in HEAD of each such file. `sizes` has the size on disk of files in which git sees no change."""
    if not (repository.head and sizes):
        return {}
    scope = f":(literal){os.path.commonpath([min(sizes), max(sizes)]) or TOP}"
    tree, index = repository.git.names_of_each(
        ("ls-tree", "-r", "-z", "--long", repository.head, "--", scope), ("ls-files", "-v", "-z", "--", scope)
    )
    blobs = {}
    for record in tree:
        entry, _, name = record.partition("\t")
        _, _, blob, size = entry.split()
        if size == str(sizes.get(name)):
            blobs[name] = blob
    overlooked = [entry[2:] for entry in index if entry[0] != "H"]  # assume-unchanged or skip-worktree
    fields = repository.git.names("check-attr", "-z", "--stdin", "--all", stdin=records(blobs))
    rewritten = [name for name, key in zip(fields[::3], fields[1::3], strict=True) if key in _REWRITING_ATTRIBUTES]
    for name in (*overlooked, *rewritten):
        blobs.pop(name, None)
    return blobs
