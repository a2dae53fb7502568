"""The real hosts from npm, pointed at the scripted model."""

import json
import os
import shutil

import pytest

from support.sandbox import CACHE, REPOSITORY

# Read on import, before a test cleans the environment.
IN_CI = os.environ.get("CI") == "true"
NODE_FOLDER = os.path.dirname(shutil.which("node") or "/usr/bin/node")
_PROGRAMS = {"claude": "claude", "opencode1": "opencode", "opencode2": "opencode", "pi": "pi"}


def require(available, what):
    """A missing tool skips a test on a user's machine, and fails it in CI."""
    if not available:
        (pytest.fail if IN_CI else pytest.skip)(
            f"NOT TESTED: {what} is missing. scripts/test installs it, given npm and micromamba."
        )


def host_program(name):
    program = CACHE / "npm" / name / "node_modules/.bin" / _PROGRAMS[name]
    require(program.exists(), name)
    return program


def host_environment(name, model):
    """What to add to a clean environment so that the host is on PATH and talks only to `model`."""
    provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1"}}}
    return {
        "PATH": f"{host_program(name).parent}:{os.environ['PATH']}:{NODE_FOLDER}",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_CONFIG_CONTENT": json.dumps({"model": "anthropic/claude-sonnet-4-5", "provider": provider}),
        "PI_OFFLINE": "1",
        "npm_config_offline": "true",
    }


class Claude:
    """Headless Claude Code in a sandbox. `plugin=None` relies on an installed plugin."""

    def __init__(self, sandbox, model, plugin=REPOSITORY):
        self.sandbox, self.model, self.plugin = sandbox, model, plugin
        self.env = host_environment("claude", model)

    def command(self, *arguments, env=None):
        return self.sandbox.run([host_program("claude"), *arguments], env={**self.env, **(env or {})})

    def prompt(self, text, *arguments, script=None, env=None):
        """One `claude -p` run. Returns its result message, with the whole stream under `stream`."""
        if script is not None:
            self.model.play(script)
        plugin = ["--plugin-dir", self.plugin] if self.plugin else []
        options = [
            "--output-format",
            "stream-json",
            "--verbose",
            "--include-hook-events",
            "--permission-mode",
            "acceptEdits",
        ]
        done = self.command("-p", text, *plugin, *options, *arguments, "--allowedTools", "Bash", env=env)
        stream = [json.loads(line) for line in done.stdout.splitlines()]
        results = [message for message in stream if message["type"] == "result"]
        assert results, done.stderr
        return {**results[-1], "stream": stream}
