from pathlib import Path
from typing import Any

import click

from loopharness.cli.eval.options import cases_option, skill_option, trial_options
from loopharness.cli.eval.printing import print_case, print_results, print_warnings
from loopharness.cli.output import json_option, print_json, say
from loopharness.evals.regression.recording import record_baselines
from loopharness.evals.settings import load_settings
from loopharness.evals.skills.discovery import find_skill
from loopharness.evals.storage.home import EvalHome
from loopharness.evals.suite import Suite


@click.command()
@skill_option
@cases_option
@trial_options
@click.option("--force", is_flag=True, help="Replace baselines that exist.")
@json_option
def command(skill: str, cases: tuple[str, ...], force: bool, as_json: bool, **flags: Any) -> None:
    """Run a skill's cases, and record how each does in its evals/baselines/. Commit those files."""
    cwd = Path.cwd()
    settings = load_settings(cwd, **flags)
    suite = Suite.load(find_skill(skill, cwd, settings.skills_root), settings, cases)
    recorded = record_baselines(EvalHome.at(cwd), suite, force=force, on_case=None if as_json else print_case)
    results = recorded.results
    if results:
        print_warnings(results)
    if as_json:
        run = results.model_dump(mode="json") if results else {}
        print_json({**run, "written": recorded.written, "kept": recorded.kept})
    else:
        if results:
            print_results(results)
        if recorded.written:
            say(f"Baselines written: {len(recorded.written)}, in {suite.skill.evals / 'baselines'}.")
        if recorded.kept:
            say(f"These have a baseline already, which --force replaces: {', '.join(recorded.kept)}.")
    raise SystemExit(results.exit_code(strict=True) if results else 0)
