"""Our own extensions, registered as any other package's are."""

import pkgutil
from collections.abc import Mapping
from functools import partial

from pydantic.alias_generators import to_pascal

from loopharness.evals import checks
from loopharness.evals.extensions.hooks import hookimpl
from loopharness.hosts import registry

# Checks that share a module, or are not named after theirs.
_LISTED_CHECKS = {
    "jq_path_contains": "jq_path:JqPathContains",
    "output_contains": "output:OutputContains",
    "output_not_contains": "output:OutputNotContains",
    "tool-call": "tool_calls:ToolCall",
    "tool-call-count": "tool_calls:ToolCallCount",
    "tool-sequence": "tool_calls:ToolSequence",
    "forbidden-tools": "tool_calls:ForbiddenTools",
    "response-contains": "response:ResponseContains",
    "response-not-contains": "response:ResponseNotContains",
    "goal-completed": "response:GoalCompleted",
    "no-secret-leak": "leaks:NoSecretLeak",
    "no-pii-leak": "leaks:NoPiiLeak",
    "latency-under": "bounds:LatencyUnder",
    "tokens-under": "bounds:TokensUnder",
    "cost-under": "bounds:CostUnder",
    "journal-event": "journal:JournalEvent",
    "journal-contains": "journal:JournalContains",
    "journal-order": "journal:JournalOrder",
    "run-state": "journal:RunState",
    # PilotSwarm's names for its checks on runtime events
    "cms-event-count": "journal:JournalEvent",
    "cms-events-contain": "journal:JournalContains",
    "cms-events-order": "journal:JournalOrder",
    "cms-state-in": "journal:RunState",
}
_CHECK_HELPERS = ("base", "calls", "counting")


@hookimpl
def loopharness_checks() -> Mapping[str, object]:
    """Any other module of `checks` is one check: `file_exists.py` holds `FileExists`, of the kind `file_exists`."""
    taken = {*_CHECK_HELPERS, *(place.partition(":")[0] for place in _LISTED_CHECKS.values())}
    modules = (module.name for module in pkgutil.iter_modules(checks.__path__) if module.name not in taken)
    places = {name: f"{name}:{to_pascal(name)}" for name in modules} | _LISTED_CHECKS
    return {kind: f"{checks.__name__}.{place}" for kind, place in places.items()}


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
