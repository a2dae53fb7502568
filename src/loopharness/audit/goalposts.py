"""A7: whether the rubric's history shows a criterion loosened or dropped."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from loopharness.audit.evidence import Result, Scope, Verdict, cite
from loopharness.loop import files
from loopharness.loop.rubric import parse_rubric
from loopharness.loop.state import Criterion
from loopharness.project import LOOP_FOLDER
from loopharness.vcs.git import Git

_MAX_VERSIONS = 50
_BOUND = re.compile(r"([<>])=? *(\d+(?:\.\d+)?)")
_CANNOT_FAIL = re.compile(r"(?:^|\|\||;) *(?:true|:|exit 0|echo\b[^|;&]*) *$")


@dataclass(frozen=True)
class _Version:
    where: str
    criteria: list[Criterion]


def rubric_held(scope: Scope) -> Result:
    versions = _versions(scope)
    approved = tuple(map(cite, scope.entries("rubric.changed", "tests.accepted")))
    if len(versions) < 2:
        return Result(Verdict.UNKNOWN, "The rubric has no history.", ("no run froze rubric.md, and no commit has it",))
    changes = [change for older, newer in itertools.pairwise(versions) for change in _changes(older, newer)]
    if loosened := tuple(text for verdict, text in changes if verdict is Verdict.FAIL):
        return Result(Verdict.FAIL, "A criterion was loosened or dropped with no approval.", loosened)
    if changes:
        finding = "A criterion was rewritten with no approval, and may be looser."
        return Result(Verdict.UNKNOWN, finding, tuple(text for _, text in changes))
    compared = f"compared {', '.join(dict.fromkeys(version.where for version in versions))}"
    return Result(Verdict.PASS, "No criterion was loosened or dropped without an approval.", (compared, *approved))


def _versions(scope: Scope) -> list[_Version]:
    """Oldest first. A new goal starts a new history. A run's terms include each change that was approved."""
    project, run = scope.context.project, scope.run
    now = _Version(files.RUBRIC, parse_rubric(files.read(project, files.RUBRIC)))
    if run:
        frozen = _Version(f"the terms of run {run.id}", run.terms.criteria)
        moved_on = scope.entries("rubric.edited") or files.read_goal(project) not in ("", run.goal)
        return [frozen, frozen if not scope.is_latest or (moved_on and not run.unfinished) else now]
    git, versions = Git(project.root), [now]
    rubric, goal = (f"./{LOOP_FOLDER}/{name}" for name in (files.RUBRIC, files.GOAL))
    log = (
        git.query("log", f"-{_MAX_VERSIONS}", "--first-parent", "--format=%h", "--", rubric) if project.checkout else ""
    )
    for commit in (log or "").split():
        if _text_at(git, commit, goal).split() != files.read(project, files.GOAL).split():
            break
        versions.append(_Version(f"commit {commit}", parse_rubric(_text_at(git, commit, rubric))))
    return versions[::-1] if any(version.criteria for version in versions) else []


def _text_at(git: Git, commit: str, path: str) -> str:
    return git.run("cat-file", "blob", f"{commit}:{path}").text.removeprefix("\ufeff").replace("\r\n", "\n")


def _changes(older: _Version, newer: _Version) -> Iterator[tuple[Verdict, str]]:
    """Renumbering and rewording change nothing, and a criterion that could not be graded cannot get looser."""
    old_checks, new_checks = ({(each.command, each.expect) for each in side.criteria} for side in (older, newer))
    rewritten = {each.id: each for each in newer.criteria if (each.command, each.expect) not in old_checks}
    for old in older.criteria:
        if old.problem or (old.command, old.expect) in new_checks:
            continue
        if (new := rewritten.get(old.id)) is None:
            yield Verdict.FAIL, f"{newer.where} drops {old.id} (`{old.command}`), which is in {older.where}"
        elif (verdict := _judge(old, new)) is not Verdict.PASS:
            change = f"`{old.command}` (expect: {old.expect}) to `{new.command}` (expect: {new.expect})"
            yield verdict, f"{newer.where} changes {old.id} from {change}"


def _judge(old: Criterion, new: Criterion) -> Verdict:
    """FAIL where the new criterion is plainly looser, and PASS where it is plainly no looser."""
    if new.problem or (_CANNOT_FAIL.search(new.command) and not _CANNOT_FAIL.search(old.command)):
        return Verdict.FAIL
    before, after = _BOUND.fullmatch(old.expect), _BOUND.fullmatch(new.expect)
    if old.command != new.command:
        return Verdict.UNKNOWN
    if before and after and before[1] == after[1] and float(before[2]) != float(after[2]):
        raised = float(after[2]) > float(before[2])
        return Verdict.PASS if raised == (before[1] == ">") else Verdict.FAIL
    old_terms, new_terms = ({term.strip() for term in each.expect.split(",")} for each in (old, new))
    return Verdict.PASS if old_terms <= new_terms else Verdict.FAIL if new_terms < old_terms else Verdict.UNKNOWN
