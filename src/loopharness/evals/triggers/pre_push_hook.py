"""Adding our part to git's pre-push hook, and taking it out, with any hook that is there left working.

A shell script gets a block after its first line, since hook managers find their work through `$0` and would not
survive a rename. Any other program is moved aside, and a script of ours hands over to it.
"""

import os
import re
from pathlib import Path

from loopharness.project import Project
from loopharness.support.errors import InputError
from loopharness.support.files import write_atomic
from loopharness.support.plugin_folder import plugin_folder
from loopharness.vcs.git import Git

# The hook may be shared through core.hooksPath, so this machine's paths are kept in the clone's own config.
LAUNCHER_KEY = "loopharness.launcher"
_MOVED_NAME = "pre-push.before-loopharness"

_BLOCK = f"""\
# >>> loopharness evals. `loopharness eval install-hook --remove` takes this block out.
if loopharness_launcher=$(git config --get {LAUNCHER_KEY}); then
  [ -x "$loopharness_launcher" ] || loopharness_launcher=loopharness
  loopharness_updates=$(cat)
  printf '%s\\n' "$loopharness_updates" | "$loopharness_launcher" eval pre-push ||
    case $? in 12 | 13 | 130) exit 1 ;; *) echo "loopharness: the evals did not run." >&2 ;; esac
  exec </dev/null
  [ -z "$loopharness_updates" ] || exec <<LOOPHARNESS_UPDATES
$loopharness_updates
LOOPHARNESS_UPDATES
fi
# <<< loopharness evals
""".encode()
_OUR_BLOCK = re.compile(rb"^# >>> loopharness evals.*?^# <<< loopharness evals\n", re.DOTALL | re.MULTILINE)
_SHELL_SCRIPT = re.compile(rb"#![^\n\r]*[/ ](?:ba|da|k|z)?sh(?: [^\n\r]*)?\n")
_HAND_OVER = f"""\
#!/bin/sh
earlier=$(dirname "$0")/{_MOVED_NAME}
[ ! -x "$earlier" ] || exec "$earlier" "$@"
""".encode()


def install(project: Project) -> Path:
    """Returns the hook's path. Installing again only brings the block up to date."""
    hook = _hook_path(project)
    script = _editable_script(hook)
    if script is None and os.path.lexists(hook):
        if os.path.lexists(moved := hook.with_name(_MOVED_NAME)):
            raise InputError(f"Both {hook} and {moved} exist. Remove the one that you no longer need.")
        hook.rename(moved)
    first_line, _, rest = _OUR_BLOCK.sub(b"", script or _HAND_OVER).partition(b"\n")
    write_atomic(hook, first_line + b"\n" + _BLOCK + rest)
    hook.chmod(hook.stat().st_mode | 0o111)
    Git(project.root).text("config", "--local", LAUNCHER_KEY, str(plugin_folder() / "bin/loopharness"))
    return hook


def remove(project: Project) -> bool:
    """Leave the hook as it was before `install`. False if ours was not there."""
    hook = _hook_path(project)
    Git(project.root).query("config", "--local", "--unset", LAUNCHER_KEY)
    rest, blocks = _OUR_BLOCK.subn(b"", _editable_script(hook) or b"")
    if blocks and rest != _HAND_OVER:
        write_atomic(hook, rest)
    elif blocks and os.path.lexists(moved := hook.with_name(_MOVED_NAME)):
        moved.replace(hook)
    elif blocks:
        hook.unlink()
    return bool(blocks)


def _hook_path(project: Project) -> Path:
    if project.checkout is None:
        raise InputError(f"{project.root} is not in a git repository, so it has no pre-push hook.")
    return project.checkout.top / Git(project.checkout.top).text("rev-parse", "--git-path", "hooks") / "pre-push"


def _editable_script(hook: Path) -> bytes | None:
    """A link leads to a file that is someone else's, and a hook that is switched off must stay off."""
    if hook.is_symlink() or not hook.is_file() or not os.access(hook, os.X_OK):
        return None
    content = hook.read_bytes()
    return content if _SHELL_SCRIPT.match(content) else None
