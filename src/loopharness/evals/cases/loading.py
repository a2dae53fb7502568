"""All the cases of a skill, and the choice among them."""

import fnmatch
from collections.abc import Sequence
from pathlib import Path

from loopharness.evals.cases.case_file import read_case_file
from loopharness.evals.cases.model import Case
from loopharness.evals.cases.skill_creator import read_evals_json
from loopharness.evals.documents import field_error
from loopharness.evals.skills.discovery import Skill

CASE_SUFFIXES = (".yaml", ".yml", ".json")
_SKILL_CREATOR_FILES = ("evals.json", "trigger-evals.json")


def load_cases(skill: Skill, wanted: Sequence[str] = ()) -> list[Case]:
    """`wanted` holds ids, file names without their suffix, or globs of either. Empty, it is every case."""
    cases = [read_case_file(file, skill) for file in _case_files(skill.evals / "cases")]
    for name in _SKILL_CREATOR_FILES:
        if (skill.evals / name).exists():
            cases += read_evals_json(skill.evals / name, skill)
    first_with_id: dict[str, Case] = {}
    for case in cases:
        if (first := first_with_id.setdefault(case.id.casefold(), case)) is not case:
            raise field_error(case.file, "id", f"`{case.id}` is also the id of a case in {first.file}")
    for pattern in wanted:
        if not any(_matches(case, pattern) for case in cases):
            known = ", ".join(case.id for case in cases[:20]) or "none"
            raise field_error(skill.evals, "--case", f"`{pattern}` matches no case. The cases are: {known}")
    return [case for case in cases if not wanted or any(_matches(case, pattern) for pattern in wanted)]


def _case_files(folder: Path) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(file for file in files if file.suffix.lower() in CASE_SUFFIXES and not file.name.startswith("."))


def _matches(case: Case, pattern: str) -> bool:
    return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in (case.id, case.file.stem))
