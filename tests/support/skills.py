"""Skills with cases in a sandbox, and `loopharness eval` run on them in this process."""

import contextlib
import json
from dataclasses import dataclass

import yaml
from click.testing import CliRunner

from loopharness.cli.main import cli

# An agent that does as it is told: it prints its skills, then runs the prompt as a shell script.
OBEDIENT_AGENT = 'cat "$HOME"/.agents/skills/*/SKILL.md; eval "$EVAL_PROMPT"'


def contains(value, **more):
    return {"kind": "output_contains", "value": value, **more}


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def case(self):
        (case,) = self.json["cases"]
        return case

    @property
    def check(self):
        (check,) = self.case["checks"]
        return check


class SkillUnderTest:
    def __init__(self, sandbox, name="bills", root=".claude/skills", text="Always give the TOTAL.\n"):
        self.sandbox, self.name, self.path = sandbox, name, f"{root}/{name}"
        self.folder = sandbox.root / self.path
        self.edit(text)

    def write(self, files):
        self.sandbox.write({f"{self.path}/{name}": content for name, content in files.items()})

    def edit(self, text):
        self.write({"SKILL.md": f"---\nname: {self.name}\ndescription: Use it for {self.name}.\n---\n{text}"})

    def case(self, *checks, id="sum", prompt="true", **fields):
        document = {"id": id, "prompt": prompt, "checks": list(checks) or [contains("TOTAL")], **fields}
        self.write({f"evals/cases/{id}.yaml": yaml.safe_dump(document)})
        return self

    def baseline_of(self, case="sum"):
        return json.loads((self.folder / f"evals/baselines/{case}.baseline.json").read_text())

    def eval(self, *arguments, env=None, stdin=None, cwd="."):
        with contextlib.chdir(self.sandbox.root / cwd):
            done = CliRunner().invoke(
                cli,
                ["eval", *map(str, arguments)],
                env={"EVAL_COMMAND": OBEDIENT_AGENT, **(env or {})},
                input=stdin,
                catch_exceptions=False,
            )
        return Ran(done.exit_code, done.stdout, done.stderr)

    def run(self, *arguments, **options):
        return self.eval("run", "--skill", self.name, "--json", *arguments, **options)

    def baseline(self, *arguments, **options):
        ran = self.eval("baseline", "--skill", self.name, *arguments, **options)
        assert ran.status == 0, ran.stdout + ran.stderr
        return ran


def priced_agent(answer, usd, tokens=100):
    """A command that answers as Claude Code does, with a cost."""
    usage = {"input_tokens": tokens, "output_tokens": 0}
    result = {"type": "result", "subtype": "success", "result": answer, "total_cost_usd": usd, "usage": usage}
    return f"echo '{json.dumps(result)}'"
