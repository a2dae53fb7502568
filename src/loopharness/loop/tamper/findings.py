"""All the tamper checks, on the difference between the tree that a run trusts and the one that was graded."""

import re
from collections.abc import Iterator, Sequence

from loopharness.loop.state import Grade, Run, Tampering
from loopharness.loop.tamper.counts import falling_counts
from loopharness.loop.tamper.languages import language_of
from loopharness.loop.tamper.runners import command_words, is_setup, settings_of, setup_findings
from loopharness.loop.tamper.sources import source_findings
from loopharness.loop.trees import Change, Trees

_VENDORED = re.compile(r"(?:^|/)(?:node_modules|site-packages|vendor)/")
_TEST_SCRIPT = re.compile(r"(?:^|/)(?:(?:tests?/(?:.*/)?[^/]*|test[_-][^/]*|[^/]*[._-]test)\.(?:sh|bash|t))$")
_RUNNER_FILES = ("package.json", "Makefile", "justfile")


def find_tampering(run: Run, grade: Grade, trees: Trees) -> list[Tampering]:
    """What a person has accepted stays accepted."""
    assert grade.tree
    trusted = run.trusted_tree if trees.exists(run.trusted_tree) else trees.of_commit(run.base_commit)
    commands = [*(criterion.command for criterion in run.terms.criteria), *run.terms.checks.values()]
    found = list(tree_findings(trees, trusted, grade.tree, commands))
    if run.baseline:
        found += falling_counts(run.baseline, grade)
    accepted = {finding.key for finding in run.tampering if finding.accepted}
    unique = {finding.key: finding for finding in found}
    return [finding.model_copy(update={"accepted": key in accepted}) for key, finding in unique.items()]


def tree_findings(trees: Trees, trusted: str, tree: str, commands: Sequence[str]) -> Iterator[Tampering]:
    changes = [c for c in trees.changes(trusted, tree) if not c.is_submodule and not _VENDORED.search(c.path)]
    if not changes:
        return
    words = command_words(commands)
    words |= {word for word in command_words(_called_scripts(trees, trusted, words)) if "." in word or "/" in word}
    relevant = [change for change in changes if language_of(change.path) or is_setup(change.path, words)]
    texts = trees.texts({blob for change in relevant for blob in (change.before, change.after) if blob})
    before = {change.path: texts[change.before] for change in relevant if change.before}
    after = {change.path: texts[change.after] for change in relevant if change.after}
    yield from source_findings(before, after)
    yield from setup_findings(before, after, words)
    yield from _deleted_scripts(changes)


def _called_scripts(trees: Trees, trusted: str, words: frozenset[str]) -> Iterator[str]:
    """What `npm test` or `make test` runs, so that a script behind it is watched too."""
    blobs = trees.blobs(trusted, _RUNNER_FILES)
    texts = trees.texts(blobs.values())
    for path, blob in blobs.items():
        yield from (str(value) for value in settings_of(path, texts[blob], words).values())


def _deleted_scripts(changes: Sequence[Change]) -> Iterator[Tampering]:
    """Where a whole file is one test."""
    moved = {change.after for change in changes if _TEST_SCRIPT.search(change.path)}
    for change in changes:
        if change.after is None and change.before not in moved and _TEST_SCRIPT.search(change.path):
            yield Tampering(kind="deleted-test", path=change.path, detail="the test script was deleted")
