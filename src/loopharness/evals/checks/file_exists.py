import os

from loopharness.evals.checks.base import Check, CheckResult, Evidence, Proposal, WorkPath


class FileExists(Check, frozen=True):
    """The work folder holds a regular file at `path`."""

    path: WorkPath

    @property
    def subject(self) -> str:
        return self.path

    @property
    def files_read(self) -> tuple[str, ...]:
        return (self.path,)

    def grade(self, evidence: Evidence) -> CheckResult:
        present = os.path.isfile(evidence.workdir / self.path)
        return self.result(
            present,
            expected="file present",
            actual="present" if present else "missing",
            hint=f"The agent left no file at {self.path}.",
            proposal=Proposal(
                kind="missing_file", instruction=f"Have the skill write {self.path}.", patch_snippet=self.path
            ),
        )
