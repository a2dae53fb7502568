"""Judging commands that change files"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import BARE_PYTHON, Row, bare_python, hook, side_by_side, start_resident
from support.sandbox import Sandbox

PACKAGES = 2000
# Each command, with the most that it may cost. Only the last two need git.
COMMANDS = {"echo done > out.txt": 2, "rm -rf node_modules": 2, "rm -rf dist": 4, "rm .env": 4}


def rows(base: Path) -> Iterator[Row]:
    project = Sandbox(base / "files").make_repository()
    project.commit({".gitignore": ".claude/loop/.*\n.env\ndist/\nnode_modules/\n"})
    project.write({f"{folder}/{n}/index.js": "1" for folder in ("dist", "node_modules") for n in range(PACKAGES)})
    project.write({".env": "MODE=dev\n"})
    start_resident(project.root)
    ask = partial(hook, project.root, "PreToolUse", tool_name="Bash")
    calls = {command: partial(ask, tool_input={"command": command}) for command in COMMANDS}
    times = side_by_side({BARE_PYTHON: bare_python, **calls})
    for command, at_most in COMMANDS.items():
        yield Row(f"`{command}`", times[command], BARE_PYTHON, times[BARE_PYTHON], at_most)
