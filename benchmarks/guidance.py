"""Both hooks around an edit to a 2,000-line file, with 100 detectors active"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from loopharness.guidance.library import Library
from measure import BARE_PYTHON, Row, bare_python, hook, start_resident
from support.guided import add_pack, detector
from support.sandbox import Sandbox

T = TypeVar("T")
DETECTORS = 100
EDITS = {
    "a clean edit": "        count_{n} = len(self._actions)\n",
    "an edit with a finding": "        try:\n            self.f{n}()\n        except Exception:\n            pass\n",
}


def rows(base: Path) -> Iterator[Row]:
    project = Sandbox(base / "guided").make_repository()
    _add_detectors(project)
    # The standard library's argparse: real code, whose large classes are the hard case for a scan.
    lines = Path(argparse.__file__).read_text().splitlines(keepends=True)
    lines = lines[: next(n for n in range(2000, len(lines)) if lines[n].startswith("    def "))]
    places = [n for n, line in enumerate(lines) if line.startswith("        return ")]
    start_resident(project.root)
    for what, edit in EDITS.items():
        hooks, reference = _time(project, lines, places, edit)
        yield Row(f"Before and after {what}", hooks, BARE_PYTHON, reference, at_most=5)


def _add_detectors(project: Sandbox) -> None:
    """A project pack tops the shipped ones up: half patterns, half regexes, and none with keywords of its own."""
    missing = DETECTORS - len(Library(project.context).detectors_for("app.py"))
    kinds = itertools.cycle(("rule: {{pattern: 'legacy_{n}($$$)'}}", r"regex: 'old_{n}\.\w+\('"))
    files = {f"detectors/{n}.md": detector(next(kinds).format(n=n)) for n in range(missing)}
    add_pack(project, settings="language: python\nfiles: '*.py'\n", files=files)
    if len(Library(project.context).detectors_for("app.py")) != DETECTORS:
        raise RuntimeError("The benchmark's pack did not load.")


def _time(project: Sandbox, lines: list[str], places: list[int], edit: str) -> tuple[float, float]:
    file = project.root / "app.py"
    call = {"tool_name": "Edit", "tool_input": {"file_path": str(file)}}
    hooks, bare = [], []
    for n, place in enumerate(places):
        file.write_text("".join(lines))
        before = _milliseconds(lambda: hook(project.root, "PreToolUse", **call))
        file.write_text("".join([*lines[:place], edit.format(n=n), *lines[place:]]))
        after = _milliseconds(lambda: hook(project.root, "PostToolUse", **call))
        if (b"swallowed-exception" in after[1]) != ("except" in edit):
            raise RuntimeError(f"The hook's answer is wrong: {after[1]!r}")
        hooks.append(before[0] + after[0])
        bare.append(_milliseconds(bare_python)[0])
    return statistics.median(hooks), statistics.median(bare)


def _milliseconds(action: Callable[[], T]) -> tuple[float, T]:
    time.sleep(0.02)  # a host never calls twice at once, and the resident needs a moment to fork its next worker
    started = time.perf_counter()
    result = action()
    return 1000 * (time.perf_counter() - started), result
