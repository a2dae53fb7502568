"""The options that several subcommands share. Those in `trial_options` are fields of `Settings`."""

from collections.abc import Callable
from typing import TypeVar

import click

_F = TypeVar("_F", bound=Callable[..., object])

skill_option = click.option("--skill", required=True, help="The skill's name, or the path to its folder.")
cases_option = click.option("--case", "cases", multiple=True, help="Only cases with this id, or glob. May be repeated.")

_TRIAL_OPTIONS = (
    click.option("--runner", help="claude-code, opencode, pi, command, or one from a plug-in."),
    click.option("--command", help="The program for the `command` runner, as a shell line."),
    click.option("--model", help="The model, for cases that name none."),
    click.option("--mode", type=click.Choice(["smoke", "full", "2tier"]), help="Which model to use.  [default: smoke]"),
    click.option("--jobs", "-j", type=click.IntRange(1, 256), help="Trials to run at once.  [default: 4]"),
    click.option("--budget", "run_budget_usd", type=click.FloatRange(0), metavar="USD", help="The most to spend."),
)


def trial_options(function: _F) -> _F:
    for option in reversed(_TRIAL_OPTIONS):
        function = option(function)
    return function
