"""The text of a file that a command reads its instructions from."""

import os
from pathlib import Path

from loopharness.rules.rule import Match
from loopharness.shell.command import Command, is_known, unknown
from loopharness.support.errors import InputError
from loopharness.support.files import read_typed


def read_input(match: Match, name: str) -> str:
    """What the file will hold by then: unknown if that cannot be told, and empty if there is no such file."""
    command = match.command
    if name in ("-", "/dev/stdin"):
        return command.stdin or ""
    path = os.path.normpath(command.path(name))
    written = [_output(earlier, name) for earlier in match.facts.earlier if path in _files_written(earlier)]
    if command.remote or not is_known(path):
        return "\n".join(written) or unknown(name)
    try:
        return "\n".join([read_typed(Path(path)) if os.path.lexists(path) else "", *written])
    except InputError:
        return unknown(name)


def _files_written(command: Command) -> list[str]:
    names = [redirect.target for redirect in command.redirects if redirect.operator != "<"]
    names += command.argv[1:] if command.program == "tee" else ()
    return [os.path.normpath(command.path(name)) for name in names]


def _output(command: Command, name: str) -> str:
    if command.program in ("echo", "printf"):
        return "\n".join(command.argv[1:]).replace("\\n", "\n")
    return command.stdin if command.program in ("cat", "tee") and command.stdin is not None else unknown(name)
