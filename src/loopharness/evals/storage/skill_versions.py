"""The way back from a baseline to the skill's content at the time."""

import re
from collections.abc import Mapping

from loopharness.evals.errors import EvalError
from loopharness.evals.skills.content import SkillContent, SkillFile, parse_listed
from loopharness.evals.skills.discovery import Skill
from loopharness.evals.storage.home import EvalHome
from loopharness.support.files import write_atomic
from loopharness.vcs.git import Git


def keep_version(home: EvalHome, content: SkillContent) -> None:
    """Kept privately, since a skill's folder can hold what must not be committed."""
    for file in content.files.values():
        if not (path := home.folder / "blobs" / file.blob_id).exists():
            write_atomic(path, file.data, private=True)


def restore_version(home: EvalHome, skill: Skill, listing: Mapping[str, str]) -> SkillContent:
    """Each file comes from today's skill, from what was kept here, or from git's history."""
    today = {file.blob_id: file.data for file in SkillContent.read(skill).files.values()}
    files = {}
    for name, entry in listing.items():
        blob, executable = parse_listed(entry)
        if not re.fullmatch("[0-9a-f]{40}", blob) or name.startswith("/") or ".." in name.split("/"):
            raise EvalError(f"The baseline's `skill_files` entry for {name} is damaged. Record the baseline again.")
        file = SkillFile(today[blob] if blob in today else _stored(home, skill, blob), executable)
        if file.blob_id != blob:
            raise EvalError(
                f"The baseline's version of {name} is neither on this machine nor in git's history. "
                "Fetch the commit that the baseline was recorded on, or record the baseline again."
            )
        files[name] = file
    return SkillContent(skill.name, files)


def _stored(home: EvalHome, skill: Skill, blob: str) -> bytes:
    path = home.folder / "blobs" / blob
    return path.read_bytes() if path.is_file() else Git(skill.folder).run("cat-file", "blob", blob).stdout
