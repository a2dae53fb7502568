"""Reading shell text with no rules behind it."""

import os

from loopharness.shell.command import show
from loopharness.shell.reader import read_shell


class Seen:
    """The commands of `text`, which is never run."""

    def __init__(self, text, cwd, outputs=None, aliases=None):
        self.commands, self._outputs, self._aliases = [], outputs or {}, aliases or {}
        self.reading = read_shell(text, cwd=str(cwd), env=os.environ, world=self)

    def visit(self, command):
        self.commands.append(command)

    def output(self, command):
        return self._outputs.get(command.text)

    def alias(self, command):
        return self._aliases.get(command.text)

    def of(self, program):
        return [command for command in self.commands if command.program == program]

    def lines(self, program):
        """Each call of `program` as its words joined by spaces, with unknown parts in angle brackets."""
        return [" ".join(map(_marked, command.argv)) for command in self.of(program)]


def _marked(word):
    return show("".join(f"<{part}>" if index % 2 else part for index, part in enumerate(word.split("\0"))))
