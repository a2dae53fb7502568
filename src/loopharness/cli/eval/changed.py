from pathlib import Path

import click

from loopharness.cli.output import json_option, print_json, say
from loopharness.evals.settings import load_settings
from loopharness.evals.triggers.changed import changed_skills
from loopharness.project import project_at


@click.command()
@click.option("--since", required=True, metavar="REVISION", help="Such as origin/main.")
@json_option
def command(since: str, as_json: bool) -> None:
    """List the skills with evals whose tracked files have changed since this branch left a revision."""
    cwd = Path.cwd()
    skills = changed_skills(project_at(cwd), load_settings(cwd), since)
    if as_json:
        print_json(skills)
    else:
        for skill in skills:
            say(skill.path)
