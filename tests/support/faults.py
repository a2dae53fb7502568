"""Making things go wrong at repeatable points, and looking at what is left."""

import contextlib
import json
import multiprocessing
import os
import random
import resource
import signal
import sys
import threading
from pathlib import Path

import psutil

from loopharness.hooks import dispatch
from loopharness.support.errors import HarnessError
from support.sandbox import SESSION, Answer
from support.waiting import eventually, is_running

# CI runs a hundredth of the full counts. LOOPHARNESS_FAULT_SCALE=100 runs them all.
SCALE = int(os.environ.get("LOOPHARNESS_FAULT_SCALE", "1"))
_STEPS = {"open", "write", "close", "replace", "rename", "unlink", "mkdir", "flock", "fork_exec", "poll", "execute"}
_FORK = multiprocessing.get_context("fork")


def hook(project, event, session=SESSION, **fields):
    """A hook's answer, worked out in this process."""
    payload = {"session_id": session, "cwd": str(project.root), "hook_event_name": event, **fields}
    return Answer(*dispatch.answer("claude-code", json.dumps(payload).encode()))


def ask_gate(project, command, event="PreToolUse", **fields):
    """The command is not run."""
    return hook(project, event, tool_name="Bash", tool_input={"command": command}, tool_use_id="call-1", **fields)


def approve(project, request_id):
    return hook(project, "UserPromptExpansion", command_name="loopharness:loop-approve", command_args=request_id)


def run_killed(action, at_step=None):
    """Run `action` in a fork that gets SIGKILL just before its nth step, a step being a call that touches a file, a
    process or a database. Returns how many steps it took."""
    steps = _FORK.RawValue("i", 0)

    def count(_frame, event, function):
        if event == "c_call" and function.__name__ in _STEPS:
            steps.value += 1
            if steps.value == at_step:
                os.kill(os.getpid(), signal.SIGKILL)

    def child():
        threading.setprofile(count)
        sys.setprofile(count)
        action()

    process = _FORK.Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return steps.value


def capped(action, *, cpu_seconds=5, megabytes=400):
    """What `action` returns or raises, as text, from a fork that is killed if it takes more time or memory."""
    ours, theirs = _FORK.Pipe(duplex=False)

    def child():
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (megabytes << 20),) * 2)
        try:
            theirs.send(str(action())[:5000])
        except HarnessError as error:
            theirs.send(str(error)[:5000])

    process = _FORK.Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0, "it crashed, or went over a cap"
    return ours.recv()


def kill_points(steps, count):
    """Seeded, and spread over the whole of an action that takes `steps` steps."""
    chance, count = random.Random(steps), min(steps, count * SCALE)
    return [chance.randint(part * steps // count + 1, (part + 1) * steps // count) for part in range(count)]


def assert_no_process_is_left(folder):
    """None that works in `folder`. A resident and its waiting worker sit in the runtime's folder."""

    def working_there():
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and Path(process.cwd()).is_relative_to(folder):
                    yield process.pid

    eventually(lambda: not any(map(is_running, working_there())), seconds=20)


def contents(folder):
    """Every file outside `.git`."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.relative_to(folder).parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
