"""Removing what loopharness made for itself, once no host uses it."""

import shutil
from pathlib import Path

from loopharness.support import locations


def remove_caches() -> list[Path]:
    """The runtime, and a wheel's copy of the plugin. The resident process ends when its socket is gone.

    A folder that LOOPHARNESS_RUNTIME names is the user's own, and stays.
    """
    removed = [folder for folder in (locations.user_cache(), locations.user_data() / "plugin") if folder.is_dir()]
    for folder in removed:
        shutil.rmtree(folder)
    (locations.user_data() / "plugin.lock").unlink(missing_ok=True)
    return removed
