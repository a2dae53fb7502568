"""The `loopharness` command. A subcommand's module is imported only when it is called."""

import gc
from typing import Any

import click

from loopharness.cli.lazy_group import LazyGroup
from loopharness.support.errors import HarnessError

SECTIONS = {
    "Set up": {
        "demo": "Watch a scripted agent meet the gate, the loop and the evals.",
        "install": "Register the plugin with the hosts on this machine, or undo that.",
        "init": "Make this a loop project, and enrol it.",
        "enable": "Let hooks push and run this project's commands.",
        "disable": "Withdraw that consent. The gate stays on.",
        "doctor": "Prove that the gate is live, and check the setup.",
        "ci": "Write a GitHub Actions workflow for this project.",
    },
    "Gate": {
        "explain": "Show what the gate decides about a command, and why.",
        "approve": "List held actions, or approve one, once.",
        "snapshots": "List what was saved before work was discarded.",
        "undo": "Bring back what a command discarded.",
        "rules": "List the gate's rules, or check their examples.",
        "secrets": "Show secrets that hold a push, or clear a false match.",
        "log": "Show the journal.",
    },
    "Loop": {
        "rubric": "Set the goal and its criteria.",
        "verify": "Run the rubric's commands and grade the work.",
        "run": "Run the loop unattended.",
        "stop": "End the active run.",
        "status": "Show the run, waiting approvals and the last push.",
        "note": "Add to the run's memory or review.",
        "audit": "Grade the process from the journal and git.",
        "report": "Write one HTML page about a run.",
    },
    "Skills": {
        "eval": "Run skill evals, scenarios and comparisons.",
        "packs": "List and check the guidance packs.",
        "skills": "Show the skills that a session has loaded.",
    },
}
SUMMARIES = {name: summary for commands in SECTIONS.values() for name, summary in commands.items()}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Commands(LazyGroup):
    package, summaries = "loopharness.cli", SUMMARIES

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), summary) for name, summary in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this
        except (HarnessError, OSError) as error:
            failure = click.ClickException(str(error))
            failure.exit_code = getattr(error, "exit_code", 1)  # type: ignore[misc]
            raise failure from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option("0.1.0", prog_name="loopharness")
def cli() -> None:
    """Leave a coding agent running. What can be undone never asks. What cannot never happens without you."""


def main() -> None:
    # Most of a command's objects are classes and functions, which last as long as it does. Looking for garbage among
    # them, as they are imported and again at exit, is time wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        cli(prog_name="loopharness")
    finally:
        gc.freeze()
