"""The append-only record of what was held, approved, saved, graded and pushed. One JSON object a line."""

import fcntl
import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopharness.project import Project
from loopharness.support.errors import NewerFormatError
from loopharness.support.files import private_folder
from loopharness.support.secrets import redact_json

VERSION = 1
_BLOCK_BYTES = 1 << 16
_MAX_TEXT = 4000


@dataclass(frozen=True, kw_only=True)
class Entry:
    time: float
    kind: str
    summary: str
    session: str
    root: str
    data: dict[str, Any]


class Journal:
    """All work trees of a repository share one. Writing, and reading from either end, never depend on its length."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @property
    def path(self) -> Path:
        return self._project.shared_dir / "journal.jsonl"

    def append(self, kind: str, summary: str, *, session: str = "", **data: Any) -> None:
        """`kind` is `feature.what`; `summary` is the line that `loopharness log` shows."""
        fields = {"time": round(time.time(), 3), "kind": kind, "session": session, "root": str(self._project.root)}
        text = _shortened(redact_json({"summary": summary, "data": data}))
        line = json.dumps({"version": VERSION, **fields, **text}, separators=(",", ":")).encode() + b"\n"
        private_folder(self.path.parent)
        with open(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = os.fstat(file.fileno()).st_size
            torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" + line if torn else line)

    def end(self) -> int:
        """A bookmark: `since(end())` later yields just what was added in between."""
        return self.path.stat().st_size if self.path.exists() else 0

    def since(self, bookmark: int = 0, *, kinds: tuple[str, ...] = ()) -> Iterator[Entry]:
        """Entries, oldest first. `kinds` are prefixes."""
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(bookmark)
                yield from self._parse(file, kinds)

    def newest_first(self, *, kinds: tuple[str, ...] = ()) -> Iterator[Entry]:
        return self._parse(self._lines_backwards(), kinds)

    def _lines_backwards(self) -> Iterator[bytes]:
        position, partial = self.end(), b""
        if not position:
            return
        with self.path.open("rb") as file:
            while position:
                size = min(position, _BLOCK_BYTES)
                position -= size
                partial, *lines = (os.pread(file.fileno(), size, position) + partial).split(b"\n")
                yield from reversed(lines)
        yield partial

    def _parse(self, lines: Iterable[bytes], kinds: tuple[str, ...]) -> Iterator[Entry]:
        wanted = tuple(kind.encode() for kind in kinds)
        for line in lines:
            if wanted and not line.startswith(wanted, line.find(b'"kind":"') + len(b'"kind":"')):
                continue
            try:
                fields = json.loads(line)
                if (version := fields.pop("version")) > VERSION:
                    raise NewerFormatError(self.path, version, VERSION)
                yield Entry(**fields)
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # a line torn by a crash or a full disk


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > _MAX_TEXT:
        return f"{value[:_MAX_TEXT]}… ({len(value):,} characters)"
    return value
