"""The `key=value` marker files in `.claude/loop/`, in loop-harness's format."""

import re
from collections.abc import Mapping
from pathlib import Path

from loopharness.support.errors import NewerFormatError
from loopharness.support.files import write_atomic

VERSION = 1


def parse_marker(text: str) -> dict[str, str]:
    """The first value of each key."""
    fields: dict[str, str] = {}
    for key, equals, value in (line.partition("=") for line in text.splitlines() if not line.startswith("#")):
        if equals:
            fields.setdefault(key, value)
    return fields


def read_marker(path: Path) -> dict[str, str]:
    """Empty when there is no such file. loop-harness's own markers have no version."""
    fields = parse_marker(path.read_text(encoding="utf-8-sig", errors="replace")) if path.is_file() else {}
    if re.fullmatch(r"[0-9]{1,9}", version := fields.get("version", "")) and int(version) > VERSION:
        raise NewerFormatError(path, version, VERSION)
    return fields


def format_marker(fields: Mapping[str, object]) -> str:
    return "".join(f"{key}={' '.join(str(value).split())}\n" for key, value in {**fields, "version": VERSION}.items())


def write_marker(path: Path, fields: Mapping[str, object]) -> None:
    read_marker(path)  # refuses a newer one
    write_atomic(path, format_marker(fields))
