"""`loopharness eval`. A subcommand's module is imported only when it is called."""

from typing import Any

import click

from loopharness.cli.lazy_group import LazyGroup
from loopharness.evals.errors import EvalError

# `name` is the click command `command` in cli/eval/<name>.py, with `_` for `-`.
SUMMARIES = {
    "run": "Run a skill's cases, and compare them with their baselines.",
    "baseline": "Run a skill's cases, and record how they do.",
    "accept": "Make a case's newest result its baseline.",
    "promote": "Make regressions block, where they only warned.",
    "status": "Show the mode, today's spend and the latest runs.",
    "trend": "Show pass rates and cost over time.",
    "bisect": "Find by experiment what broke a case, down to the hunk.",
    "compare": "Try variants on the same cases, and say which does better.",
    "leaderboard": "Show each task's leading variant and its output.",
    "rescore": "Grade saved transcripts again, without running the agent.",
    "capture": "Turn a host's transcript into a draft case.",
    "merge": "Join the results of shards into one report.",
    "changed": "List the skills with evals that differ from a revision.",
    "install-hook": "Add the evals to git's pre-push hook, or take them out.",
    "pre-push": "Run the evals of the skills that a push changes.",
    "pre-publish": "Run the evals that stand before a publish.",
}


class _Commands(LazyGroup):
    package, summaries = __name__, SUMMARIES

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:  # a full disk is a harness error
            raise EvalError(str(error)) from error


@click.group(cls=_Commands)
def command() -> None:
    """Run skill evals, scenarios and comparisons.

    Exit codes: 12 for a blocking regression, 13 for a harness error, 2 for bad input.
    """
