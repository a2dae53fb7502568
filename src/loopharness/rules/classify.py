"""A tool call in, a verdict out. No part of what is judged is ever executed."""

import hashlib
import json
import os

from loopharness.events import ToolCall, ToolKind
from loopharness.rules import registry
from loopharness.rules.facts import Facts
from loopharness.rules.git.line import GitLine
from loopharness.rules.matching import findings_for
from loopharness.rules.rule import MCP_TOOL, WRITE_TOOL
from loopharness.rules.verdict import Finding, Verdict
from loopharness.shell.command import Command
from loopharness.shell.reader import read_shell
from loopharness.shell.world import Reading


def classify(call: ToolCall, facts: Facts) -> Verdict:
    judge, reading, cwd = _Judge(facts), Reading(), str(call.cwd)
    if call.kind is ToolKind.SHELL:
        reading = read_shell(call.command, cwd=cwd, env=os.environ, world=judge)
    elif call.kind is ToolKind.WRITE:
        judge.visit(Command(argv=(WRITE_TOOL, *map(str, call.paths)), cwd=cwd))
        if call.deleted:
            judge.visit(Command(argv=("rm", *map(str, call.deleted)), cwd=cwd))
    elif call.kind is ToolKind.MCP:
        judge.visit(Command(argv=(MCP_TOOL, call.name, json.dumps(call.arguments)), cwd=cwd))
    pins = [
        f"{name} {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
        for name, text in reading.sources.items()
    ]
    return Verdict(findings=tuple(dict.fromkeys(judge.findings)), commands=tuple(facts.earlier), pins=tuple(pins))


class _Judge:
    """The World that the shell reader reports to."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.findings: list[Finding] = []

    def visit(self, command: Command) -> None:
        self.findings += findings_for(command, self.facts, registry.built_in())
        self.facts.earlier.append(command)

    def output(self, command: Command) -> str | None:
        return self.facts.shared(GitLine).output(command) if command.program == "git" else None

    def alias(self, command: Command) -> str | None:
        return self.facts.shared(GitLine).alias(command) if command.program == "git" else None
