"""The options that several subcommands share. Those in `trial_options` are fields of `Settings`."""

from collections.abc import Callable
from typing import TypeVar

import click

from loopharness.evals.shards import Shard

_F = TypeVar("_F", bound=Callable[..., object])

skill_option = click.option("--skill", required=True, help="The skill's name, or the path to its folder.")
cases_option = click.option("--case", "cases", multiple=True, help="Only cases with this id, or glob. May be repeated.")
budget_option = click.option(
    "--budget", "run_budget_usd", type=click.FloatRange(0), metavar="USD", help="The most to spend."
)
strict_option = click.option(
    "--strict", is_flag=True, default=None, help="Block as if promoted, and on an undecided check too."
)
max_samples_option = click.option(
    "--max-samples", type=click.IntRange(1, 1000), help="The most trials spent on a case's pass rate.  [default: 40]"
)
shard_option = click.option(
    "--shard",
    metavar="I/N",
    callback=lambda _context, _option, text: None if text is None else Shard.parse(text),
    help="Take the Ith of N shares of the cases. `eval merge` joins the results.",
)

_TRIAL_OPTIONS = (
    click.option("--runner", help="claude-code, opencode, pi, command, or one from a plug-in."),
    click.option("--command", help="The program for the `command` runner, as a shell line."),
    click.option("--model", help="The model, for cases that name none."),
    click.option("--mode", type=click.Choice(["smoke", "full", "2tier"]), help="Which model to use.  [default: smoke]"),
    click.option("--jobs", "-j", type=click.IntRange(1, 256), help="Trials to run at once.  [default: 4]"),
    budget_option,
)


def trial_options(function: _F) -> _F:
    for option in reversed(_TRIAL_OPTIONS):
        function = option(function)
    return function
