"""Past runs in the terminal."""

from collections.abc import Sequence

from loopharness.cli.output import print_table, say
from loopharness.evals.storage.history import JobRecord
from loopharness.support.words import dollars


def print_runs(jobs: Sequence[JobRecord]) -> None:
    if jobs:
        print_table(("Run", "Skill", "Trigger", "Verdict", "Passed", "Regressed", "Cost"), map(_row, jobs))
    else:
        say("No eval has run yet.")


def _row(job: JobRecord) -> tuple[object, ...]:
    described, summary = (job.run_id, job.skill, job.trigger, job.verdict), job.summary
    if not summary.get("total"):
        return (*described, "", "", "")
    passed = f"{summary['pass']}/{summary['total']} ({summary['pass'] / summary['total']:.0%})"
    cost = dollars(summary["total_cost_usd"], summary["measured_cost_usd"])
    return (*described, passed, summary["regression_count"], cost)
