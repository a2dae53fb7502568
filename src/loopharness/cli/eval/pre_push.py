import sys
from pathlib import Path

import click

from loopharness.cli.eval.printing import print_clearances
from loopharness.evals.settings import load_settings
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.triggers import consent
from loopharness.evals.triggers.gatekeeping import clear
from loopharness.evals.triggers.pre_push import pushed_skills


@click.command()
@click.argument("remote", nargs=-1, expose_value=False)
def command() -> None:
    """Run the evals of the skills that a push changes. Git's pre-push hook calls this, with its own stdin."""
    home = EvalHome.at(Path.cwd())
    if consent.refusal(home.project) is None:
        settings = load_settings(home.project.root)
        updates = sys.stdin.buffer.read().decode(errors="replace")
        clearances = clear(home, settings, pushed_skills(home.project, settings, updates), consent.PRE_PUSH)
        raise SystemExit(print_clearances(clearances, "push"))
