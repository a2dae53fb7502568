"""A trial's fresh HOME and work folder, far from the checks, the baselines and the run's artifacts."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from loopharness.evals.skills.content import SkillContent
from loopharness.evals.skills.tree import walk_files
from loopharness.hosts.programs import isolate
from loopharness.hosts.runner import Runner
from loopharness.project import LOOP_FOLDER, Project, project_at
from loopharness.support.files import write_atomic
from loopharness.support.secrets import redact

TRIAL_MARKS = {"EVAL_HARNESS_RUNNING": "1", "OPENCODE_EVAL_MODE": "1"}
MAX_KEPT_FILES = 200
MAX_KEPT_FILE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Sandbox:
    root: Path  # also holds what the agent has no business with: the remote, and the test tools' record
    home: Path
    work: Path

    @property
    def project(self) -> Project:
        return project_at(self.work)

    def add_files(self, files: Mapping[str, str]) -> None:
        """One that starts with `#!` is a program."""
        for name, text in files.items():
            write_atomic(self.work / name, text)
            if text.startswith("#!"):
                (self.work / name).chmod(0o755)

    def add_fixtures(self, fixtures: Mapping[str, Path]) -> None:
        for name, source in fixtures.items():
            (target := self.work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            if source.stat().st_mode & 0o100:
                target.chmod(0o755)

    def add_skills(self, skills: Iterable[SkillContent], runner: Runner) -> None:
        for skill in skills:
            skill.write(self.home / runner.skills_folder)

    def agent_env(self, runner: Runner, env: Mapping[str, str]) -> dict[str, str]:
        """The work folder leads PATH, so that a fixture can stand in for a program."""
        isolated = runner.isolated_env(env, self.home)
        return isolated | TRIAL_MARKS | {"PATH": f"{self.work}{os.pathsep}{isolated.get('PATH', os.defpath)}"}

    def check_env(self, env: Mapping[str, str]) -> dict[str, str]:
        """Without the work folder on PATH, where the agent could have left a `grep` of its own."""
        return isolate(env, self.home, ()) | TRIAL_MARKS

    def keep_work(self, destination: Path, credentials: Sequence[str]) -> None:
        """Copy the work folder's smaller files without their credentials. Links could lead anywhere, and are left."""
        files = (item for item in walk_files(self.work, follow_links=False) if _is_small(item[1]))
        for _, (name, entry) in zip(range(MAX_KEPT_FILES), files, strict=False):
            with contextlib.suppress(PermissionError):
                text = Path(entry.path).read_bytes().decode(errors="surrogateescape")
                write_atomic(destination / name, redact(text, credentials), private=True)


@contextlib.contextmanager
def open_sandbox(scratch: Path) -> Iterator[Sandbox]:
    """The work folder is a loop project, which is what turns our gate on."""
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as root:
        sandbox = Sandbox(Path(root), Path(root, "home"), Path(root, "work"))
        sandbox.home.mkdir()
        os.makedirs(sandbox.work / LOOP_FOLDER)
        yield sandbox


def _is_small(entry: os.DirEntry[str]) -> bool:
    return entry.stat().st_size <= MAX_KEPT_FILE_BYTES
