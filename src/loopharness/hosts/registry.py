"""The built-in runners by name. Each is imported only when it is asked for."""

import pkgutil

from loopharness.hosts.runner import Runner
from loopharness.support.errors import InputError

RUNNERS = {
    "claude-code": "loopharness.hosts.runners.claude_code:ClaudeCodeRunner",
    "opencode": "loopharness.hosts.runners.opencode:OpencodeRunner",
    "pi": "loopharness.hosts.runners.pi:PiRunner",
    "command": "loopharness.hosts.runners.command:CommandRunner",
}


def get_runner(name: str) -> Runner:
    if name not in RUNNERS:
        raise InputError(f"There is no runner `{name}`. The runners are {', '.join(RUNNERS)}.")
    runner: Runner = pkgutil.resolve_name(RUNNERS[name])()
    return runner
