"""Grading on request. It writes nothing, so read-only agents can ask for it."""

from dataclasses import dataclass

from loopharness.context import Context
from loopharness.loop import approvals, lifecycle, messages
from loopharness.loop.grading import Grader
from loopharness.loop.rubric import read_terms
from loopharness.loop.state import Grade, Tampering
from loopharness.loop.tamper.findings import find_tampering
from loopharness.loop.trees import throwaway_trees
from loopharness.loop.views import headline


@dataclass(frozen=True)
class Verification:
    grade: Grade
    run: str | None = None  # the active run, whose frozen rubric was graded
    drift: tuple[str, ...] = ()
    tampering: tuple[Tampering, ...] = ()  # not accepted

    @property
    def problems(self) -> list[str]:
        """What keeps it from passing, besides failing criteria."""
        empty = "The rubric is empty. Write one with /loop-init or `loopharness rubric add`."
        return [
            *([] if self.grade.results else [empty]),
            *(f"{path} changed while the rubric ran. Verify again." for path in self.grade.rewritten[:10]),
            *(f"Frozen for this run, and changed without an approval: {change}" for change in self.drift),
            *(f"Not accepted by a person: {finding.summary}" for finding in self.tampering),
        ]

    @property
    def passed(self) -> bool:
        return self.grade.passed and not self.problems

    @property
    def findings(self) -> list[str]:
        each = (headline(result) if result.passed else messages.evidence([result])[0] for result in self.grade.results)
        return [*each, *self.problems]

    def verdict(self, passed: bool) -> str:
        tree = f" on tree {self.grade.tree[:10]}" if self.grade.tree and self.grade.results else ""
        return f"verdict: {self.grade.score}{tree}, {'proved' if passed else 'not proved'}"


def verify(context: Context, timeout: float | None = None) -> Verification:
    run, checkout = lifecycle.active_run(context), context.project.checkout
    grader = Grader(context, timeout or context.config.check_timeout)
    on_disk = read_terms(context)
    if checkout is None:
        return Verification(grader.grade(on_disk.criteria, None))
    with throwaway_trees(checkout) as trees:
        if run is None:
            return Verification(grader.grade(on_disk.criteria, trees))
        grade = grader.grade(run.terms.criteria, trees)
        unaccepted = tuple(finding for finding in find_tampering(run, grade, trees) if not finding.accepted)
        return Verification(grade, run.id, tuple(approvals.differences(run.terms, on_disk)), unaccepted)
