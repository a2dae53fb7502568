"""The built-in runners: `claude-code` is `ClaudeCodeRunner` in runners/claude_code.py. Imported on first use."""

import pkgutil

from loopharness.hosts import runners
from loopharness.hosts.runner import Runner
from loopharness.support.errors import InputError

RUNNERS = {
    module.name.replace("_", "-"): f"{runners.__name__}.{module.name}:{module.name.title().replace('_', '')}Runner"
    for module in pkgutil.iter_modules(runners.__path__)
}


def get_runner(name: str) -> Runner:
    if name not in RUNNERS:
        raise InputError(f"There is no runner `{name}`. The runners are {', '.join(RUNNERS)}.")
    runner: Runner = pkgutil.resolve_name(RUNNERS[name])()
    return runner
