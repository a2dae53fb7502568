"""Repositories as the commands so far in this line will have left them."""

from loopharness.rules.facts import Facts
from loopharness.shell.command import Command


class GitLine:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def output(self, command: Command) -> str | None:
        """What a git query would print at this point of the line."""
        return None

    def alias(self, command: Command) -> str | None:
        """The shell text that a git alias call stands for."""
        return None
