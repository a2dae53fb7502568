"""The gate, through `hooks/run`."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from measure import (
    BARE_PYTHON,
    HOOK,
    Row,
    bare_python,
    hook,
    launch,
    npm_program,
    payload,
    side_by_side,
    start_resident,
)
from support.sandbox import Sandbox

# Everyday commands that no rule or test was written for.
ALLOWED = [
    "rg -n 'def parse_' src --glob '!*_pb2.py' | sort | head -40",
    "cargo nextest run -p store --no-fail-fast 2>&1 | tail -n 25",
    "git log --oneline -8 && git diff --stat HEAD",
    "python3 -m http.server --help | wc -l",
    "cd src && ls -1 | xargs -n1 basename | uniq -c",
    "GOFLAGS=-mod=mod go vet ./internal/... || echo 'vet failed'",
    'for f in a b c; do printf "%s\\n" "$f"; done | tr a-z A-Z',
    "sed -n '120,180p' README.md",
    "docker compose ps --format json | jq -r '.Name'",
    "kubectl get pods -n web -o wide",
]
NEEDS_GIT = [
    "git push -u origin HEAD",
    "git push",
    "git commit -qm 'Tidy up' && git push origin feat/x",
    "rm -rf node_modules",
]


def rows(base: Path) -> Iterator[Row]:
    project = Sandbox(base / "home/app").make_repository()
    project.commit({".gitignore": "node_modules/\n.claude/loop/.*\n"})
    project.write({"node_modules/a/index.js": ""})
    project.git("push", "-qu", "origin", "feat/x")
    project.context.project.enrol()
    root, elsewhere = project.root, Sandbox(base / "home/plain").root
    start_resident(root)

    def asking(argv: list[str | Path], commands: list[str], cwd: Path = root):
        turns = itertools.cycle(commands)

        def ask() -> None:
            request = payload(cwd, "PreToolUse", tool_name="Bash", tool_input={"command": next(turns)}, tool_use_id="t")
            if launch(argv, cwd, request):
                raise RuntimeError(f"{argv[0]} did not allow {request}")

        return ask

    peer = [npm_program("cc-safety-net", "cc-safety-net"), "hook", "--claude-code"]
    times = side_by_side(
        {
            "allowed": asking([HOOK], ALLOWED),
            "peer": asking(peer, ALLOWED),
            "git": asking([HOOK], NEEDS_GIT),
            "python": bare_python,
            "stop": lambda: hook(root, "Stop"),
            "outside": asking([HOOK], ALLOWED, elsewhere),
        },
        rounds=100,
    )
    yield Row("An allowed command", times["allowed"], BARE_PYTHON, times["python"], 2)
    yield Row("An allowed command", times["allowed"], "cc-safety-net", times["peer"], 1 / 5)
    yield Row("A command that needs git facts", times["git"], BARE_PYTHON, times["python"], 4)
    yield Row("A Stop with nothing to do", times["stop"], BARE_PYTHON, times["python"], 6)
    yield Row("Outside a loop project", times["outside"], BARE_PYTHON, times["python"])

    fresh = side_by_side({"fresh": asking(["env", "LOOPHARNESS_RESIDENT=0", HOOK], ALLOWED), "python": bare_python}, 10)
    yield Row("An allowed command, with no resident process", fresh["fresh"], BARE_PYTHON, fresh["python"])

    line = "The quick brown fox runs git push origin main.\n"
    sizes = {
        size: asking([HOOK], [f"cat > /tmp/notes <<'EOF'\n{line * (size // len(line))}EOF"])
        for size in (100_000, 1_000_000)
    }
    heredocs = side_by_side({str(size): ask for size, ask in sizes.items()}, 7)
    yield Row("A 1 MB heredoc", heredocs["1000000"], "a 100 KB one", heredocs["100000"], 10)

    time.sleep(0.5)
    residents = [p for p in psutil.Process(1).children() if "loopharness.hooks.resident" in p.cmdline()]
    yield Row("The resident process", max(p.memory_info().rss for p in residents) / 1e6, "its limit", 80, 1, "MB")
