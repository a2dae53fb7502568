import sys
from pathlib import Path

import click

from loopharness.cli.eval.printing import print_clearances
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.triggers.pre_push import clear_push


@click.command()
@click.argument("remote", nargs=-1, expose_value=False)
def command() -> None:
    """Run the evals of the skills that a push changes. Git's pre-push hook calls this, with its own stdin."""
    updates = sys.stdin.buffer.read().decode(errors="replace")
    raise SystemExit(print_clearances(clear_push(EvalHome.at(Path.cwd()), updates), "push"))
