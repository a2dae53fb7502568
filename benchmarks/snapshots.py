"""The whole hook, with its snapshot, in the large project"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, hook, launch, side_by_side, start_resident
from projects import FILES, large_project, source_file

CHANGED = 20
# What each command would discard.
COMMANDS = {
    "git reset --hard": f"{CHANGED} edited files",
    "git checkout -- .": f"{CHANGED} edited files",
    "git clean -fd": f"{CHANGED} new files",
    "rm -rf src/p3": f"{FILES // 50:,} files",
    "rm -rf src": f"all {FILES:,} files",
}


def rows(base: Path) -> Iterator[Row]:
    project = large_project(base / "home/large", events=0)
    project.write({source_file(number): "edited\n" for number in range(CHANGED)})
    project.write({f"notes/{number}.txt": "new\n" for number in range(CHANGED)})
    start_resident(project.root)

    def gate(command: str) -> None:
        if answer := hook(project.root, "PreToolUse", tool_name="Bash", tool_input={"command": command}):
            raise RuntimeError(f"`{command}` was not let through: {answer.decode()}")
        if next(project.context.journal.newest_first(kinds=("snapshot.",))).summary.partition(" before ")[2] != command:
            raise RuntimeError(f"No snapshot was taken before `{command}`.")

    contenders = {command: partial(gate, command) for command in COMMANDS}
    times = side_by_side({"status": partial(launch, ["git", "status"], project.root), **contenders}, rounds=9)
    for command, what in COMMANDS.items():
        yield Row(f"Before `{command}`: {what}", times[command], "`git status`", times["status"], at_most=3)
