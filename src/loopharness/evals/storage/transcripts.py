"""Reading a stored trial's transcripts, for people."""

import itertools
from pathlib import Path

from loopharness.evals.extensions.registry import find
from loopharness.evals.trials.observing import transcript_name
from loopharness.hosts.runner import Runner


def runner_named(name: str) -> Runner:
    runner: Runner = find("runner", name)()
    return runner


def last_answer(folder: Path, runner: str) -> str | None:
    turns = list(itertools.takewhile(Path.is_file, (folder / transcript_name(turn) for turn in itertools.count(1))))
    return runner_named(runner).parse(turns[-1]).answer if turns else None
