"""Reading shell text as the commands that it would run."""

import shlex
from collections.abc import Mapping

import tree_sitter
import tree_sitter_bash

from loopharness.shell.command import Command, unknown
from loopharness.shell.world import Reading, World

_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())


def read_shell(text: str, *, cwd: str, env: Mapping[str, str], world: World) -> Reading:
    """Report each command to `world`, in order. Nothing is ever executed."""
    pending = [tree_sitter.Parser(_LANGUAGE).parse(text.encode(errors="replace")).root_node]
    while pending:
        node = pending.pop()
        if node.type == "command":
            words = [
                (child.text or b"").decode() for child in node.named_children if child.type != "variable_assignment"
            ]
            world.visit(
                Command(argv=tuple(unknown(w) if "$" in w else "".join(shlex.split(w)) for w in words), cwd=cwd)
            )
        pending.extend(reversed(node.named_children))
    return Reading()
