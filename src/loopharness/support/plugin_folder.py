"""The folder that a host loads as the plugin."""

import hashlib
import shutil
from pathlib import Path

from loopharness.support import locations
from loopharness.support.files import locked, write_atomic


def plugin_folder() -> Path:
    """A clone is that folder already. A wheel is laid out as one in the user's data folder, again when it changes."""
    if not locations.FROM_WHEEL:
        return locations.ASSETS
    folder = locations.user_data() / "plugin"
    stamp, wanted = folder / ".source", _fingerprint(locations.PACKAGE)
    with locked(folder.with_suffix(".lock")):
        if not stamp.is_file() or stamp.read_text() != wanted:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(locations.ASSETS, folder)
            shutil.copytree(locations.PACKAGE, folder / "src/loopharness", ignore=shutil.ignore_patterns("bundle"))
            for launcher in ("hooks/run", "bin/loopharness"):
                (folder / launcher).chmod(0o755)
            write_atomic(stamp, wanted)
    return folder


def _fingerprint(package: Path) -> str:
    files = sorted(path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(repr([(str(path), path.stat().st_mtime_ns) for path in files]).encode()).hexdigest()
