import dataclasses
from pathlib import Path
from typing import Any

import click

from loopharness.cli.eval.options import cases_option, skill_option, trial_options
from loopharness.cli.eval.printing import print_case, print_results, print_warnings
from loopharness.cli.output import json_option, print_json, print_table, say
from loopharness.evals.cost.forecast import Forecast, forecast
from loopharness.evals.cost.model import dollars
from loopharness.evals.extensions.registry import find
from loopharness.evals.regression.run import run_suite, skipped
from loopharness.evals.settings import load_settings
from loopharness.evals.skills.discovery import find_skill
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.suite import Suite
from loopharness.evals.triggers import consent
from loopharness.evals.triggers.skipping import reason_to_skip
from loopharness.support.files import write_atomic

_TRIGGERS = ("manual", "baseline", "2tier-escalation", "ci", *consent.AUTOMATIC)


@click.command()
@skill_option
@cases_option
@trial_options
@click.option(
    "--stability-samples", type=click.IntRange(1, 100), help="Trials of a failing case, to tell if it is flaky."
)
@click.option("--strict", is_flag=True, default=None, help="Block as if promoted, and on an undecided check too.")
@click.option("--trigger", type=click.Choice(_TRIGGERS), default="manual", help="What asked for this run.")
@click.option("--dry-run", is_flag=True, help="List the cases and estimate their cost, running nothing.")
@click.option("--reporter", "reporters", multiple=True, help="Also write this report into the run's folder.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file.")
@click.option("--debug", is_flag=True, hidden=True, expose_value=False)  # eval-harness takes these two, to no effect
@click.option("--pin-env", is_flag=False, flag_value="", hidden=True, expose_value=False)
@json_option
def command(
    skill: str,
    cases: tuple[str, ...],
    trigger: str,
    dry_run: bool,
    reporters: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run a skill's cases, compare them with their baselines, and name the cause of a regression."""
    cwd = Path.cwd()
    home, settings = EvalHome.at(cwd), load_settings(cwd, **flags)
    found = find_skill(skill, cwd, settings.skills_root)
    for name in reporters:
        find("reporter", name)
    if dry_run:
        _print_forecast(forecast(home, Suite.load(found, settings, cases)), as_json)
        return
    if reason := reason_to_skip(home, found.name, trigger):
        results = skipped(found.name, trigger, settings.mode, reason)
    else:
        suite = Suite.load(found, settings, cases)
        results = run_suite(home, suite, trigger=trigger, reporters=reporters, on_case=None if as_json else print_case)
    if junit:
        write_atomic(junit, find("reporter", "junit").render(results))
    print_warnings(results)
    if as_json:
        click.echo(find("reporter", "json").render(results), nl=False)
    else:
        print_results(results)
    raise SystemExit(results.exit_code(strict=settings.strict))


def _print_forecast(plan: Forecast, as_json: bool) -> None:
    if as_json:
        print_json({"dry_run": True, **dataclasses.asdict(plan)})
        return
    rows = [
        (case.case_id, case.runner, case.model, case.checks, dollars(case.estimated_cost_usd)) for case in plan.cases
    ]
    print_table(("Case", "Runner", "Model", "Checks", "Estimate"), rows)
    estimate = dollars(plan.estimated_cost_usd, plan.measured_cost_usd)
    say(f"\nEstimated cost, from history: {estimate}. Left in today's budget: {dollars(plan.budget_left_usd)}.")
