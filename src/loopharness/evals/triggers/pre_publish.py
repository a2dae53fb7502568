"""The skills whose evals stand before a publish."""

from collections.abc import Iterable

from pydantic import AliasPath, Field

from loopharness.evals.documents import read_document, validate
from loopharness.evals.skills.discovery import Skill
from loopharness.evals.triggers.gatekeeping import Candidate
from loopharness.support.records import Model


class _SkillFile(Model):
    required: bool = Field(default=False, validation_alias=AliasPath("evals", "required"))


def published_skills(skills: Iterable[Skill]) -> list[Candidate]:
    """As in eval-harness, a skill that has a `skill.yaml` takes part only if that sets `evals.required`."""
    return [Candidate(skill) for skill in skills if _takes_part(skill)]


def _takes_part(skill: Skill) -> bool:
    file = skill.folder / "skill.yaml"
    return not file.exists() or validate(_SkillFile, read_document(file) or {}, file).required
