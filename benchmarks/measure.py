"""What the benchmarks share. Each other module here has `rows(base) -> Iterator[Row]`, and `scripts/benchmark` runs it.

`base` is a scratch folder, and os.environ is already clean, with HOME inside it. The tests' `support` package can be
imported. Peers from npm are listed in peers.txt, and `npm_program` finds them.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from support.sandbox import CACHE, REPOSITORY

BARE_PYTHON = "bare Python"
HOOK = REPOSITORY / "hooks/run"
CLI = REPOSITORY / "bin/loopharness"


@dataclass(frozen=True)
class Row:
    """One measurement beside what it is compared with, both in milliseconds unless `unit` says otherwise."""

    what: str
    value: float
    against: str
    reference: float
    at_most: float | None = None  # the target for value / reference
    unit: str = "ms"

    @property
    def ratio(self) -> float:
        return self.value / self.reference


def side_by_side(contenders: Mapping[str, Callable[[], object]], rounds: int = 40) -> dict[str, float]:
    """Each contender's median in milliseconds. They take turns, so that a busy moment slows them all."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender()
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(samples[1:]) for name, samples in times.items()}


def launch(argv: Sequence[str | Path], cwd: Path, stdin: str = "", statuses: tuple[int, ...] = (0,)) -> bytes:
    """Run a program and return its output. A failure must never be timed as a fast success."""
    done = subprocess.run(argv, cwd=cwd, input=stdin.encode(), capture_output=True, check=False)
    if done.returncode not in statuses:
        raise RuntimeError(f"{argv} exited {done.returncode}: {done.stderr.decode()[-500:]}")
    return done.stdout


def bare_python() -> None:
    launch([sys.executable, "-IS", "-c", "pass"], Path("/"))


def payload(root: Path, event: str, **fields: object) -> str:
    return json.dumps({"session_id": "benchmark", "cwd": str(root), "hook_event_name": event, **fields})


def hook(root: Path, event: str, **fields: object) -> bytes:
    return launch([HOOK], root, payload(root, event, **fields))


def start_resident(root: Path) -> None:
    hook(root, "SessionStart", source="startup")
    time.sleep(3)


def npm_program(peer: str, program: str) -> Path:
    return CACHE / "npm" / peer / "node_modules/.bin" / program
