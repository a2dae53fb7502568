from pathlib import Path

import click

from loopharness.cli.output import say, warn
from loopharness.evals.triggers import consent, pre_push_hook
from loopharness.project import project_at


@click.command()
@click.option("--remove", is_flag=True, help="Take our part out again.")
def command(remove: bool) -> None:
    """Have git run the evals of changed skills before each push. A pre-push hook that is there keeps working."""
    project = project_at(Path.cwd())
    if remove:
        say("Pushes no longer run evals." if pre_push_hook.remove(project) else "The pre-push hook was not installed.")
        return
    say(f"Pushes now run the evals of changed skills, through {pre_push_hook.install(project)}.")
    if refusal := consent.refusal(project):
        warn(f"It does nothing yet: {refusal}")
