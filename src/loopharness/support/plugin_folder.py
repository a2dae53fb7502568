"""The folder that a host loads as the plugin."""

import hashlib
import os
import shutil
import stat
import sys
from pathlib import Path

from loopharness.support import locations
from loopharness.support.files import locked, write_atomic

_STAMP = ".source"


def plugin_folder() -> Path:
    """A clone is that folder already. A wheel is laid out as one in the user's data folder, again when it changes.

    Each Python environment has its own, so that trying another version never replaces the one that the hosts run.
    """
    if not locations.FROM_WHEEL:
        return locations.ASSETS
    folder = wheel_copies() / _digest(sys.prefix)
    packs = _installed_packs()
    stamp, wanted = folder / _STAMP, _fingerprint([*locations.PACKAGE.rglob("*"), *packs.values()])
    with locked(folder.with_suffix(".lock")):
        if not stamp.is_file() or stamp.read_text() != wanted:
            _lay_out(folder, packs, wanted)
    return folder


def wheel_copies() -> Path:
    return locations.user_data() / "plugins"


def copy_writable(source: Path, target: Path, *left_out: str) -> None:
    """Copy a folder of our own files, which may have been installed read-only."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out))
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)


def _lay_out(folder: Path, packs: dict[Path, Path], fingerprint: str) -> None:
    """Aside and then renamed: a host that finds half a plugin runs tools ungated."""
    draft, earlier = folder.with_suffix(".draft"), folder.with_suffix(".earlier")
    for leftover in (draft, earlier):
        shutil.rmtree(leftover, ignore_errors=True)
    copy_writable(locations.ASSETS, draft)
    copy_writable(locations.PACKAGE, draft / "src/loopharness", "bundle")
    for name, source in packs.items():
        write_atomic(draft / "src" / name, source.read_bytes())
    for launcher in ("hooks/run", "bin/loopharness"):
        (draft / launcher).chmod(0o755)
    write_atomic(draft / _STAMP, fingerprint)
    if folder.exists():
        folder.rename(earlier)
    draft.rename(folder)
    shutil.rmtree(earlier, ignore_errors=True)


def _installed_packs() -> dict[Path, Path]:
    """The files of packages that offer guidance packs. Hooks run on the private runtime, which has none of them."""
    from importlib.metadata import entry_points

    packages = (entry.dist for entry in entry_points(group="loopharness.packs") if entry.dist)
    files = (file for package in packages for file in package.files or ())
    return {
        Path(file): Path(file.locate()) for file in files if ".." not in file.parts and os.path.isfile(file.locate())
    }


def _fingerprint(paths: list[Path]) -> str:
    files = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    return _digest(repr([(str(path), path.stat().st_mtime_ns) for path in files]))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
