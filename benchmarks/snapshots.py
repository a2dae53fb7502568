"""Snapshots, and commands that need git facts"""

from collections.abc import Iterator
from pathlib import Path

from measure import BARE_PYTHON, Row, bare_python, hook, launch, side_by_side, start_resident
from support.sandbox import Sandbox

FILES = 50_000


def rows(base: Path) -> Iterator[Row]:
    project = Sandbox(Path.home() / "snapshots").make_repository()
    project.commit({"app.py": "print('unpushed')\n"})
    start_resident(project.root)

    def gate(command: str) -> None:
        if answer := hook(project.root, "PreToolUse", tool_name="Bash", tool_input={"command": command}):
            raise RuntimeError(f"`{command}` was not let through: {answer.decode()}")

    push = "git push -u origin HEAD"
    times = side_by_side({BARE_PYTHON: bare_python, push: lambda: gate(push)})
    yield Row(f"Judging `{push}`, with its secret scan", times[push], BARE_PYTHON, times[BARE_PYTHON], at_most=4)

    project.write({f"src/p{n % 50}/m{n % 1000}/f{n}.py": f"value = {n}\n" * 20 for n in range(FILES)})
    project.sh("git add -A && git -c gc.auto=0 commit -qm large && git gc -q && sleep 1 && git status")
    project.write({f"src/p{n}/m{n}/f{n}.py": "edited\n" for n in range(20)})
    project.write({f"notes/{n}.txt": "new\n" for n in range(20)})
    project.git("add", "src/p0", "notes/0.txt")
    commands = ("git reset --hard", "git checkout -- .", "git clean -fd", "rm -rf src/p3")
    contenders = {command: lambda command=command: gate(command) for command in commands}
    times = side_by_side({"status": lambda: launch(["git", "status"], project.root), **contenders}, rounds=9)
    for command in commands:
        what = f"The whole hook, with a snapshot, before `{command}` among {FILES:,} files"
        yield Row(what, times[command], "git status", times["status"], at_most=3)
