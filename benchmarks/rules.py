"""What matching costs: against reading the shell text, and as SQL grows."""

from collections.abc import Iterator
from pathlib import Path

from loopharness.gate.decision import decide, shell_call
from loopharness.rules.facts import Facts
from loopharness.rules.matching import findings_for
from loopharness.rules.payloads.sql import steps
from loopharness.rules.registry import built_in
from loopharness.rules.sample_project import build_sample_project
from measure import Row, side_by_side

LINES = ("ls -la src", "npm run lint", "cargo test --workspace", "docker ps -a", "kubectl get pods", "gh pr status")
STATEMENT = "INSERT INTO notes VALUES (1, 'drop; this'); -- comment\n"


def rows(base: Path) -> Iterator[Row]:
    sample = build_sample_project(base / "rules")
    with sample.entered() as context:
        calls = [shell_call(line, sample.root) for line in LINES]
        commands = [command for call in calls for command in decide(call, context).verdict.commands]
        facts = Facts(context.project, context.config)
        times = side_by_side(
            {
                "match": lambda: [list(findings_for(command, facts, built_in())) for command in commands],
                "decide": lambda: [decide(call, context) for call in calls],
            }
        )
    count = len(commands)
    yield Row("Matching a command to the rules", times["match"] / count, "its whole decision", times["decide"] / count)

    large, small = STATEMENT * (2**20 // len(STATEMENT)), STATEMENT * (2**17 // len(STATEMENT))
    times = side_by_side({"large": lambda: steps(large), "small": lambda: steps(small)}, rounds=5)
    yield Row("Reading 1 MB of SQL", times["large"], "an eighth of it", times["small"], at_most=12)
