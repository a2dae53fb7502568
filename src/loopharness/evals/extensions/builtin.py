"""Our own checks, runners and reporters, registered as any other package's are."""

from collections.abc import Mapping
from functools import partial

from loopharness.evals.extensions.hooks import hookimpl
from loopharness.hosts import registry


@hookimpl
def loopharness_checks() -> Mapping[str, object]:
    return {
        "file_exists": "loopharness.evals.checks.file_exists:FileExists",
        "jq_path_contains": "loopharness.evals.checks.jq_path:JqPathContains",
        "llm_judge": "loopharness.evals.checks.llm_judge:LlmJudge",
        "output_contains": "loopharness.evals.checks.output:OutputContains",
        "output_not_contains": "loopharness.evals.checks.output:OutputNotContains",
        "shell": "loopharness.evals.checks.shell:Shell",
        "skill_triggered": "loopharness.evals.checks.skill_triggered:SkillTriggered",
    }


@hookimpl
def loopharness_runners() -> Mapping[str, object]:
    return {name: partial(registry.get_runner, name) for name in registry.RUNNERS}


@hookimpl
def loopharness_reporters() -> Mapping[str, object]:
    return {
        "json": "loopharness.evals.reporters.results_json:REPORTER",
        "junit": "loopharness.evals.reporters.junit:REPORTER",
        "diff": "loopharness.evals.reporters.diff:REPORTER",
    }
