"""eval-harness's `history.ndjson`, so that the clean days before a move still count. It is only ever read."""

import datetime
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopharness.evals.storage.home import EvalHome

_EVENT_START = re.compile(r"^\{", re.MULTILINE)  # some events span several lines
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)[-:](\d\d)[-:](\d\d)")  # a timestamp, or the start of a run's id


@dataclass(frozen=True)
class PastEvent:
    kind: str  # "run", "bypass" or "promote"
    time: float
    verdict: str | None


def inherited_events(home: EvalHome) -> Iterator[PastEvent]:
    """An event that was cut short or has no date is passed over."""
    for fields in _objects(home.eval_harness_folder / "history.ndjson"):
        if (time := _time(str(fields.get("timestamp") or fields.get("run_id")))) is not None:
            yield PastEvent(str(fields.get("event")), time, fields.get("verdict"))


def _objects(file: Path) -> Iterator[dict[str, Any]]:
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    for rest in _EVENT_START.split(text)[1:]:
        try:
            yield json.loads("{" + rest)
        except ValueError:
            continue


def _time(text: str) -> float | None:
    try:
        return datetime.datetime.fromisoformat(_MOMENT.sub(r"\1T\2:\3:\4", text[:19]) + "Z").timestamp()
    except ValueError:
        return None
