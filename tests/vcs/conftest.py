import pytest

from loopharness.events import Event, EventKind, Reply
from loopharness.gate.decision import decide, shell_call
from loopharness.gate.events import HANDLERS as GATE
from loopharness.vcs.events import HANDLERS


class Agent:
    """A session whose events go straight to the handlers, in this process."""

    def __init__(self, project, session="session-1"):
        self.project, self.session = project, session

    def send(self, kind, command=None, handlers=HANDLERS, cwd=".", **fields):
        folder = self.project.root / cwd
        call = shell_call(command, folder) if command else None
        event = Event(kind=kind, host="test", session=self.session, cwd=folder, call=call, **fields)
        return handlers[kind](event, self.project.context) or Reply()

    def runs(self, command):
        self.send(EventKind.BEFORE_TOOL, command)
        self.project.sh(command)
        self.send(EventKind.AFTER_TOOL, command)

    def commits(self, files=None):
        self.project.write(files or {})
        self.runs("git add -A && git commit -q --allow-empty -m work")
        return self.project.git("rev-parse", "HEAD")

    def stops(self, **fields):
        reply = self.send(EventKind.TURN_END, **fields)
        assert not reply.block
        return reply.notice

    def decision(self, command):
        return decide(shell_call(command, self.project.root), self.project.context)

    def held_by(self, command):
        return {finding.rule for finding in self.decision(command).held}

    def asks_gate(self, command):
        return self.send(EventKind.BEFORE_TOOL, command, GATE).block

    def discards(self, command):
        assert not self.asks_gate(command)
        self.project.sh(command)

    def other(self):
        return Agent(self.project, "session-2")


@pytest.fixture
def agent(project):
    project.context.project.enrol()
    return Agent(project)
