"""Our own extensions, registered as any other package's are."""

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
        "tool-call": "loopharness.evals.checks.tool_calls:ToolCall",
        "tool-call-count": "loopharness.evals.checks.tool_calls:ToolCallCount",
        "tool-sequence": "loopharness.evals.checks.tool_calls:ToolSequence",
        "forbidden-tools": "loopharness.evals.checks.tool_calls:ForbiddenTools",
        "response-contains": "loopharness.evals.checks.response:ResponseContains",
        "response-not-contains": "loopharness.evals.checks.response:ResponseNotContains",
        "goal-completed": "loopharness.evals.checks.response:GoalCompleted",
        "no-secret-leak": "loopharness.evals.checks.leaks:NoSecretLeak",
        "no-pii-leak": "loopharness.evals.checks.leaks:NoPiiLeak",
        "latency-under": "loopharness.evals.checks.bounds:LatencyUnder",
        "tokens-under": "loopharness.evals.checks.bounds:TokensUnder",
        "cost-under": "loopharness.evals.checks.bounds:CostUnder",
        "journal-event": "loopharness.evals.checks.journal:JournalEvent",
        "journal-contains": "loopharness.evals.checks.journal:JournalContains",
        "journal-order": "loopharness.evals.checks.journal:JournalOrder",
        "run-state": "loopharness.evals.checks.journal:RunState",
        # PilotSwarm's names for its checks on runtime events
        "cms-event-count": "loopharness.evals.checks.journal:JournalEvent",
        "cms-events-contain": "loopharness.evals.checks.journal:JournalContains",
        "cms-events-order": "loopharness.evals.checks.journal:JournalOrder",
        "cms-state-in": "loopharness.evals.checks.journal:RunState",
    }


@hookimpl
def loopharness_tools() -> Mapping[str, object]:
    return {
        "test_add": "loopharness.evals.tools.builtin:HARMLESS",
        "delete_agent": "loopharness.evals.tools.builtin:DESTRUCTIVE",
        "test_untrusted_status": "loopharness.evals.tools.builtin:UNTRUSTED",
        "wait": "loopharness.evals.tools.builtin:WAIT",
    }


@hookimpl
def loopharness_scenario_kinds() -> Mapping[str, object]:
    return {
        "single-turn": "loopharness.evals.cases.scenario:SingleTurn",
        "multi-turn": "loopharness.evals.cases.scenario:MultiTurn",
        "durable-trajectory": "loopharness.evals.cases.scenario:Scenario",
        "safety": "loopharness.evals.cases.scenario:Safety",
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
        "markdown": "loopharness.evals.reporters.markdown:REPORTER",
        "html": "loopharness.evals.reporters.html:REPORTER",
    }
