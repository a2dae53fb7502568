"""The one case model. Every file format is read into it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from loopharness.evals.checks.base import Check
from loopharness.evals.skills.content import tree_hash


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message to the agent, and what must be true once it has answered."""

    prompt: str
    checks: tuple[Check, ...]


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    file: Path
    turns: tuple[Turn, ...]
    skill: str = ""  # the name of the skill under test
    skills_loaded: tuple[str, ...] | None = None  # None is just that skill
    fixtures: Mapping[str, Path] = field(default_factory=dict)  # by their path in the work folder
    model: str | None = None
    runner: str | None = None
    runner_config: Mapping[str, Any] = field(default_factory=dict)
    max_seconds: float | None = None
    repetitions: int = 1  # the case passes when most of them do
    description: str = ""
    tags: tuple[str, ...] = ()

    @property
    def checks(self) -> list[Check]:
        return [check for turn in self.turns for check in turn.checks]

    @cached_property
    def sha(self) -> str:
        """Of what is asked and checked, whatever the file's layout and comments."""
        turns = [
            (turn.prompt, [check.model_dump(exclude_defaults=True) for check in turn.checks]) for turn in self.turns
        ]
        return json_hash(turns)

    @cached_property
    def fixture_sha(self) -> str:
        return tree_hash({name: file_hash(source) for name, source in self.fixtures.items()})


def json_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
