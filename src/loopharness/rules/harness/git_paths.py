"""Git commands that name work tree paths or our refs. What they discard is for git's own rules to judge."""

import glob
import os
from collections.abc import Iterator

from loopharness.rules.arguments import Arguments, parse_arguments
from loopharness.rules.files.change import Change, Effect
from loopharness.rules.files.editing import patched_files
from loopharness.rules.files.git_words import split_git
from loopharness.rules.files.targets import FileLine, Target
from loopharness.rules.rule import Match
from loopharness.shell.command import Command, is_known

_VALUED = ("-m", "--message", "-s", "--source", "-b", "-B", "-e", "--exclude", "--orphan", "-p")
_REF_WRITERS = ("update-ref", "symbolic-ref", "fetch", "push")
_OUR_REFS = "refs/loopharness"


def git_targets(match: Match) -> Iterator[Target]:
    folder, verb, words = split_git(match.command)
    for change, path in _paths(match.command, verb, parse_arguments(words, _VALUED)):
        named = os.path.join(folder, path.removeprefix(":/"))
        # Git expands a quoted glob itself.
        for one in (glob.glob(named, include_hidden=True) if is_known(named) and "*" in path else None) or [named]:
            yield from match.facts.shared(FileLine).locate(match.command, Effect(change, one))


def rewrites_our_refs(match: Match) -> bool:
    _, verb, words = split_git(match.command)
    writes = verb in _REF_WRITERS or (verb == "reflog" and not {"expire", "delete", "drop"}.isdisjoint(words))
    return writes and any(_OUR_REFS in word for word in (*words, match.command.stdin or ""))


def _paths(command: Command, verb: str, arguments: Arguments) -> list[tuple[Change, str]]:
    operands = arguments.operands
    if arguments.has("-n", "--dry-run", "--cached", "--check", "--stat", "--numstat"):
        return []
    match verb:
        case "rm":
            return [(Change.DELETE, path) for path in operands]
        case "mv" if len(operands) > 1:
            *sources, destination = operands
            landings = [os.path.join(destination, os.path.basename(source)) for source in sources]
            return [*((Change.MOVE, path) for path in sources), *((Change.CREATE, p) for p in (destination, *landings))]
        case "restore" if arguments.has("-S", "--staged") and not arguments.has("-W", "--worktree"):
            return []
        case "checkout" | "restore" | "clean" | "checkout-index":
            return [(Change.EDIT, path) for path in operands]
        case "stash" if operands[:1] == ["push"] or "--" in command.argv:
            return [(Change.EDIT, path) for path in operands]
        case "apply" | "am":
            return [(Change.EDIT, path) for path in patched_files(command, operands)]
    return []
