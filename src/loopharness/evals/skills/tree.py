"""Walking a folder's files. The turn-end hook imports this, so it stays light."""

import os
from collections.abc import Iterator
from pathlib import Path

# What tools leave behind, which is no part of anyone's work.
LITTER = frozenset({".git", "__pycache__", ".DS_Store"})


def walk_files(
    folder: Path | str, *, skip: str = "", follow_links: bool = True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each regular file with its relative path, in a fixed order. `skip` is a relative path to leave out."""
    pending = [("", os.fspath(folder))]
    linked: set[str] = set()
    while pending:
        prefix, current = pending.pop()
        try:
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            name = prefix + entry.name
            if entry.name in LITTER or name == skip or (entry.is_symlink() and not follow_links):
                continue
            if entry.is_symlink() and not _worth_following(entry, linked):
                continue
            if entry.is_dir():
                pending.append((f"{name}/", entry.path))
            elif entry.is_file():
                yield name, entry


def _worth_following(link: os.DirEntry[str], followed: set[str]) -> bool:
    """A link to a folder is followed once, and never when it leads back above itself."""
    target = os.path.realpath(link)
    if not os.path.isdir(target):
        return os.path.isfile(target)
    if target in followed or Path(os.path.realpath(os.path.dirname(link))).is_relative_to(target):
        return False
    followed.add(target)
    return True
