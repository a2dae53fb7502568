from pathlib import Path

import click

from loopharness.cli.output import say
from loopharness.onboarding import ci
from loopharness.onboarding.detection import NODE_MANAGERS
from loopharness.project import project_at


@click.command()
@click.option("--pm", type=click.Choice(NODE_MANAGERS), help="The Node package manager. Default: from the lockfile.")
@click.option("--test", metavar="COMMAND", help="Default: from the config, else detected.")
@click.option("--lint", metavar="COMMAND", help="Default: from the config, else detected.")
@click.option("--build", metavar="COMMAND", help="Default: from the config, else detected.")
@click.option("--print", "only_print", is_flag=True, help="Print the workflow instead of writing it.")
def command(pm: str | None, only_print: bool, **commands: str | None) -> None:
    """Write .github/workflows/loop-ci.yml, which runs this project's lint, test and build commands.

    It supports Node, Python, Rust and Go. It never overwrites, and never commits.
    """
    project = project_at(Path.cwd())
    overrides = {name: text for name, text in commands.items() if text is not None}
    workflow = ci.checks_workflow(project, manager=pm, overrides=overrides)
    if only_print:
        click.echo(workflow, nl=False)
    else:
        say(f"Wrote {ci.write_workflow(project, 'loop-ci.yml', workflow)}. Review it, then commit it.")
