"""A private copy of the plugin, with a resident process of its own that a test may break."""

import json
import os
import shutil
import signal

import psutil

from support.sandbox import REPOSITORY, SESSION, TOOLS, Answer
from support.waiting import eventually, is_running

_LEFT_OUT = shutil.ignore_patterns(
    ".git", ".venv", ".runtime", ".*_cache", "tests", "benchmarks", "docs", "node_modules"
)


def copy_plugin(folder):
    shutil.copytree(REPOSITORY, folder, ignore=_LEFT_OUT)
    return folder


def built_runtime():
    return TOOLS / "runtime" / (REPOSITORY / "requirements.txt").read_text().split(maxsplit=3)[2]


def offline_index():
    """Variables that make pip and uv install from the wheels that scripts/test downloaded."""
    wheels = str(TOOLS / "wheels")
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_OFFLINE": "1",
        "UV_NO_INDEX": "1",
        "UV_FIND_LINKS": wheels,
    }


class PluginCopy:
    def __init__(self, folder, sandbox):
        self.root, self.sandbox = copy_plugin(folder / "plugin"), sandbox
        self.runtime = folder / "runtime" / built_runtime().name
        self.runtime.mkdir(parents=True)
        for name in ("lib", "bin"):
            (self.runtime / name).symlink_to(built_runtime() / name)
        shutil.copy(built_runtime() / "pyvenv.cfg", self.runtime)
        self.env = {"LOOPHARNESS_RUNTIME": str(self.runtime.parent)}

    def payload(self, event, **fields):
        return json.dumps({"session_id": SESSION, "cwd": str(self.sandbox.root), "hook_event_name": event, **fields})

    def hook(self, event, env=None, **fields):
        done = self.sandbox.run(
            [self.root / "hooks/run"], env={**self.env, **(env or {})}, stdin=self.payload(event, **fields)
        )
        return Answer(done.returncode, done.stdout, done.stderr)

    def before_bash(self, command, env=None):
        return self.hook("PreToolUse", env, tool_name="Bash", tool_input={"command": command})

    def cli(self, *arguments, env=None):
        return self.sandbox.run([self.root / "bin/loopharness", *arguments], env={**self.env, **(env or {})})

    def residents(self):
        """The pids that our own runtime's lock files name."""
        pids = [int(text) for lock in self.runtime.glob("resident-*/*.lock") if (text := lock.read_text())]
        return [pid for pid in pids if is_running(pid)]

    def start_resident(self):
        self.before_bash("true")
        return eventually(lambda: [pid for pid in self.residents() if psutil.Process(pid).children()])[0]

    def end_residents(self):
        for pid in self.residents():
            os.kill(pid, signal.SIGKILL)
