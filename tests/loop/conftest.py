import json

import pytest
from click.testing import CliRunner

from loopharness.cli.main import cli
from loopharness.hooks.dispatch import answer
from loopharness.loop.state import latest_run
from support.sandbox import Answer, Sandbox

RUBRIC = "# Rubric\n\n- [ ] R1: The answer is right — verify: `cat answer.txt` (expect: 42)\n"


class LoopProject(Sandbox):
    """A project with a goal that is not yet met. Its hooks and its CLI run in this process."""

    def raw_hook(self, stdin, *, cwd=".", env=None):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            return Answer(*answer("claude-code", stdin.encode()))

    def command(self, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.root)
            return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    def set_rubric(self, *checks):
        lines = [f"- [ ] R{number}: Claim {number} — verify: {check}\n" for number, check in enumerate(checks, 1)]
        self.write({".claude/loop/rubric.md": "".join(lines)})

    def start(self, arguments="", **options):
        started = self.types("loop-run", arguments, **options)
        assert started.decision is None, started.reason
        assert "is active" in started.context, started.notice
        return started

    def solve(self):
        self.agent_runs("echo 42 > answer.txt && git add answer.txt && git commit -qm solve")

    def read(self, name):
        return (self.root / ".claude/loop" / name).read_text()

    @property
    def record(self):
        return latest_run(self.context.project)

    @property
    def status(self):
        return json.loads(self.command("status", "--json").stdout)

    @property
    def pushed(self):
        return self.remote_refs().get("refs/heads/feat/x")


@pytest.fixture
def loop(project):
    project.commit(
        {".claude/loop/goal.md": "# Goal\n\nFind the answer.\n", ".claude/loop/rubric.md": RUBRIC, "answer.txt": "0\n"}
    )
    return LoopProject(project.root)
