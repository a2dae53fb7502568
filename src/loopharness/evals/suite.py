"""A skill's cases, and the variant that each is tried on under some settings."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from loopharness.evals.cases.loading import load_cases
from loopharness.evals.cases.model import Case
from loopharness.evals.documents import field_error
from loopharness.evals.extensions.registry import find
from loopharness.evals.settings import Command, Settings
from loopharness.evals.skills.content import SkillContent
from loopharness.evals.skills.discovery import Skill, project_roots
from loopharness.evals.trials.model import CURRENT, Variant

_INTERPRETER = re.compile(r"(.*/)?((ba|da|z)?sh|python[\d.]*|node|bun|ruby|perl)")
_PLAIN_WORD = re.compile(r"[\w./-]+")


@dataclass(kw_only=True)
class Suite:
    skill: Skill
    content: SkillContent
    settings: Settings
    cases: list[Case]
    skipped: list[Case]  # they name a runner other than the one that was asked for
    _companions: dict[str, SkillContent | None] = field(default_factory=dict)

    @classmethod
    def load(
        cls, skill: Skill, settings: Settings, wanted: Sequence[str] = (), content: SkillContent | None = None
    ) -> "Suite":
        """`content` is the version to test, when that is not the one in the skill's folder."""
        cases: list[Case] = []
        skipped: list[Case] = []
        if forced := settings.forced_runner:
            find("runner", forced)
        for case in load_cases(skill, wanted):
            (skipped if forced and case.runner not in (None, forced) else cases).append(case)
        if skipped and not cases:
            message = f"is `{skipped[0].runner}`, and no case matches the runner `{forced}`"
            raise field_error(skipped[0].file, "runner", message)
        content = content or SkillContent.read(skill)
        return cls(skill=skill, content=content, settings=settings, cases=cases, skipped=skipped)

    @cached_property
    def skill_argument(self) -> str:
        """What `--skill` takes to find this skill again: its name where that is enough, or else its path."""
        cwd = Path.cwd()
        found = (root / self.skill.name for folder in (cwd, *cwd.parents) for root in project_roots(folder))
        return (
            self.skill.name if next(filter(Path.is_dir, found), None) == self.skill.folder else str(self.skill.folder)
        )

    def variant(self, case: Case, tier: str, *, name: str = CURRENT, content: SkillContent | None = None) -> Variant:
        """`tier` is `smoke` or `full`. What the case says outranks the settings."""
        runner, options = self._runner(case), dict(case.runner_config)
        if runner == "command" and (command := options.get("command") or self.settings.command):
            bases = (self.skill.evals, self.settings.base) if options.get("command") else (self.settings.base,)
            options["command"] = _anchored(command, bases, case)
        own = content or self.content
        loaded = (own if skill == own.name else self._companion(skill) for skill in case.skills_loaded or (own.name,))
        return Variant(
            name=name,
            skills=tuple(filter(None, loaded)),
            model=case.model or self.settings.model_for(tier),
            runner=runner,
            options=options,
        )

    def _runner(self, case: Case) -> str:
        if chosen := case.runner or self.settings.runner:
            return chosen
        if case.runner_config.get("command") or self.settings.command:
            return "command"
        for_opencode = self.skill.folder.parent.parent.name in (".opencode", "opencode")
        return "opencode" if for_opencode and shutil.which("opencode") else "claude-code"

    def _companion(self, name: str) -> SkillContent | None:
        if name not in self._companions:
            sibling = Skill(self.skill.folder.parent / name)
            exists = sibling.name == name != ".." and sibling.folder.is_dir()
            self._companions[name] = SkillContent.read(sibling) if exists else None
        return self._companions[name]


def _anchored(command: Command, bases: Sequence[Path], case: Case) -> Command:
    """A trial starts in its own folder, so `./agent.sh` and `python agent.py` need their program's full path."""
    words = command.split(maxsplit=2) if isinstance(command, str) else [str(word) for word in command]
    place = 1 if len(words) > 1 and _INTERPRETER.fullmatch(words[0]) else 0
    program = words[place] if words else ""
    is_relative = _PLAIN_WORD.fullmatch(program) and not program.startswith("/") and (place or "/" in program)
    if not is_relative or program.removeprefix("./") in case.fixtures:
        return command
    if not (found := next((base / program for base in bases if (base / program).is_file()), None)):
        return command
    words[place] = shlex.quote(str(found)) if isinstance(command, str) else str(found)
    return " ".join(words) if isinstance(command, str) else words
