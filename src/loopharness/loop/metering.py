"""A run's spend, from the hosts' real usage figures."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from loopharness.hosts.runner import Usage
from loopharness.hosts.usage import SessionMeter
from loopharness.loop.state import Run, Spend, run_folder
from loopharness.project import Project
from loopharness.support.records import Record


class Meter(Record):
    sessions: SessionMeter = Field(default_factory=SessionMeter)
    transcript: Path | None = None  # the owner's, while it is working for the run
    jobs: list[Usage] = []  # the driver's


def follow(project: Project, run: Run, transcript: Path | None) -> None:
    """Count what `transcript` gains from now on. What it already holds was spent outside the run."""
    with _meter(project, run) as meter:
        if transcript:
            counted = dict(meter.sessions.replies)
            meter.sessions.read(transcript)
            meter.sessions.replies = counted
        meter.transcript = transcript


def measure(project: Project, run: Run, transcript: Path | None = None) -> None:
    with _meter(project, run) as meter:
        meter.transcript = transcript or meter.transcript
        if meter.transcript:
            meter.sessions.read(meter.transcript)


def add_job(project: Project, run: Run, usage: Usage) -> None:
    with _meter(project, run) as meter:
        meter.jobs.append(usage)


@contextlib.contextmanager
def _meter(project: Project, run: Run) -> Iterator[Meter]:
    path = run_folder(project, run.id) / "meter.json"
    meter = Meter.load(path) or Meter()
    yield meter
    meter.save(path)
    parts = [*meter.sessions.replies.values(), *meter.jobs]
    tokens = [part.tokens for part in parts if part.tokens is not None]
    usd = [part.usd for part in parts if part.usd is not None]
    run.usage = Spend(
        tokens=sum(tokens) if tokens else None,
        usd=sum(usd) if usd else None,
        partial=any(part.partial for part in parts) or any(0 < len(known) < len(parts) for known in (tokens, usd)),
    )
