import dataclasses
from pathlib import Path
from typing import Any

import click

from loopharness.cli.eval.options import max_samples_option, shard_option, strict_option, trial_options
from loopharness.cli.eval.printing import print_case
from loopharness.cli.eval.progress import live_progress
from loopharness.cli.eval.reporting import Reporting, reporting_options
from loopharness.cli.eval.selection import selection_options
from loopharness.cli.output import print_json, print_table, say
from loopharness.evals.cost.forecast import Forecast, forecast
from loopharness.evals.cost.model import dollars
from loopharness.evals.regression.run import run_suite, skipped
from loopharness.evals.reporters.base import check_reporters
from loopharness.evals.selection import Selection
from loopharness.evals.settings import load_settings
from loopharness.evals.shards import Shard
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.triggers import consent
from loopharness.evals.triggers.skipping import reason_to_skip

_TRIGGERS = ("manual", "baseline", "2tier-escalation", "ci", *consent.AUTOMATIC)


@click.command()
@selection_options
@trial_options
@max_samples_option
@click.option(
    "--stability-samples",
    type=click.IntRange(1, 100),
    help="The fewest trials of a failing case, to tell if it is flaky.",
)
@strict_option
@shard_option
@click.option("--trigger", type=click.Choice(_TRIGGERS), default="manual", help="What asked for this run.")
@click.option("--dry-run", is_flag=True, help="List the cases and estimate their cost, running nothing.")
@click.option("--debug", is_flag=True, hidden=True, expose_value=False)  # eval-harness takes these two, to no effect
@click.option("--pin-env", is_flag=False, flag_value="", hidden=True, expose_value=False)
@reporting_options
def command(
    selection: Selection, shard: Shard | None, trigger: str, dry_run: bool, reporting: Reporting, **flags: Any
) -> None:
    """Run a skill's cases, compare them with their baselines, and name the cause of a regression."""
    cwd = Path.cwd()
    home = EvalHome.at(cwd)
    check_reporters(reporting.reporters, for_comparison=False)
    if not dry_run:  # before the cases are read, since a bypass must get past a broken one
        name = Path(selection.skill or selection.plan or cwd).absolute().name
        if reason := reason_to_skip(home, name, trigger):
            reporting.finish(skipped(name, trigger, load_settings(cwd, **flags).mode, reason))
    suite = selection.load(cwd, **flags)
    cases = shard.share_of(suite.cases) if shard else suite.cases
    if dry_run:
        _print_forecast(forecast(home, dataclasses.replace(suite, cases=cases)), reporting.as_json)
        return
    with live_progress("Cases", len(cases), print_case, quiet=reporting.as_json) as on_case:
        results = run_suite(
            home,
            suite,
            trigger=trigger,
            reporters=reporting.reporters,
            on_case=on_case,
            shard=shard,
            selection=dataclasses.asdict(selection),
        )
    reporting.finish(results, strict=suite.settings.strict)


def _print_forecast(plan: Forecast, as_json: bool) -> None:
    if as_json:
        print_json({"dry_run": True, **dataclasses.asdict(plan)})
        return
    rows = [
        (case.case_id, case.runner, case.model, case.checks, case.trials, dollars(case.estimated_cost_usd))
        for case in plan.cases
    ]
    print_table(("Case", "Runner", "Model", "Checks", "Trials", "Estimate"), rows)
    estimate = dollars(plan.estimated_cost_usd, plan.measured_cost_usd)
    say(f"\nEstimated cost, from history: {estimate}. A case that fails its baseline takes more trials.")
    say(f"Left in today's budget: {dollars(plan.budget_left_usd)}.")
