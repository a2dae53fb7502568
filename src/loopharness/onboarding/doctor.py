"""Checking a setup, each part by using it."""

import json
import os
import platform
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from loopharness.context import Context
from loopharness.gate.briefing import config_problems
from loopharness.guidance.library import Library
from loopharness.hooks import runtime
from loopharness.hooks.housekeeping import damaged_records
from loopharness.hosts.installing import Installer, hosts_on_path
from loopharness.onboarding.scratch_session import ScratchSession
from loopharness.project import CONFIG_NAME, Project, find_project
from loopharness.support.errors import HarnessError
from loopharness.support.files import read_typed, write_atomic
from loopharness.support.plugin_folder import plugin_folder
from loopharness.support.records import DamagedRecordError
from loopharness.vcs.git import Git

TESTED_VERSIONS = {"claude-code": ("2.1.358",), "opencode": ("1.19.5", "2.2.5"), "git": ("2.39.5",)}
_HELD_COMMAND = "git push --force origin main"


class State(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    topic: str
    state: State
    detail: str


Results = Iterator[tuple[State, str]]


def examine(folder: Path) -> Iterator[Finding]:
    checks: dict[str, Callable[[], Results]] = {"runtime": _runtime, "git": _git, "gate": _gate}
    hosts = hosts_on_path()
    checks |= {host.name: partial(_host, host, folder) for host in hosts}
    if project := find_project(folder):
        checks |= {"config": partial(_config, Context(project)), "project": partial(_project, project)}
        checks |= {"state": partial(_state, project)}
    for topic, check in checks.items():
        try:
            for state, detail in check():
                yield Finding(topic, state, detail)
        except (HarnessError, OSError) as error:
            yield Finding(topic, State.FAILED, str(error))
    if not hosts:
        yield Finding("hosts", State.NOTE, "Neither `claude` nor `opencode` is on PATH.")
    if not project:
        yield Finding(
            "project", State.NOTE, "This is not a loop project, so nothing is gated here. Run `loopharness init`."
        )


def _runtime() -> Results:
    runtime.ensure(runtime.current())
    yield State.OK, f"{runtime.current()}, on Python {platform.python_version()}"


def _git() -> Results:
    yield _versioned("git", Git(Path("/")).text("--version").split()[2])


def _gate() -> Results:
    if os.environ.get("LOOPHARNESS_OFF") == "1":
        raise HarnessError("LOOPHARNESS_OFF=1 is set, which turns every hook off. Unset it.")
    _fire(plugin_folder())
    yield State.OK, f"The hook held `{_HELD_COMMAND}` and let `git status` through, in a scratch project."


def _fire(plugin: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Git(Path(scratch)).text("init", "--quiet")
        write_atomic(Path(scratch, CONFIG_NAME), "")
        session = ScratchSession(plugin, Path(scratch))
        session.send("SessionStart", source="startup")
        if "/loop-approve" not in session.shell_hook("PreToolUse", _HELD_COMMAND).block:
            raise HarnessError(f"The hook in {plugin} did not hold `{_HELD_COMMAND}`. Install the plugin again.")
        if held := session.shell_hook("PreToolUse", "git status").block:
            raise HarnessError(f"The hook in {plugin} held `git status`: {held}")


def _host(host: Installer, folder: Path) -> Results:
    yield _versioned(host.name, host.program.version())
    if not (installations := host.installations(folder)):
        yield State.NOTE, "The plugin is not installed here, so nothing is gated in it. Run `loopharness install`."
        return
    if problem := host.gate_problem(folder):
        raise HarnessError(problem)
    if host.name == "claude-code":
        _check_hooks_are_on(folder)
        _fire(Path(installations[0].source))
    yield State.OK, f"The plugin is installed ({installations[0].where}), and its gate held a call."


def _check_hooks_are_on(folder: Path) -> None:
    """The most specific settings file that names the switch decides."""
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    project = find_project(folder)
    local = (project.root if project else folder) / ".claude"
    for file in (local / "settings.local.json", local / "settings.json", user / "settings.json"):
        try:
            switch = json.loads(read_typed(file)).get("disableAllHooks") if file.is_file() else None
        except (ValueError, AttributeError) as error:
            raise HarnessError(f"{file} is not a JSON object: {error}") from error
        if switch:
            raise HarnessError(f"{file} sets disableAllHooks, which turns the gate off.")
        if switch is not None:
            return


def _versioned(name: str, version: str) -> tuple[State, str]:
    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)[:3]]

    tested = next((one for one in TESTED_VERSIONS[name] if numbers(one)[0] >= numbers(version)[0]), None)
    if tested and numbers(version) < numbers(tested):
        return State.NOTE, f"Version {version} is older than {tested}, the oldest that is tested. Upgrade it."
    return State.OK, f"Version {version}"


def _config(context: Context) -> Results:
    config, files = context.config, context.project.config_files
    problems = [*config_problems(config), *Library(context).problems]
    for problem in problems:
        yield State.FAILED, str(problem)
    if not problems:
        yield State.OK, str(files[0]) if files else "There is no loop.config.md, so the defaults apply."
    if config.implementer != "claude":
        yield (
            State.NOTE,
            f"`implementer: {config.implementer}` is kept but not acted on: your host's agent does the work.",
        )


def _state(project: Project) -> Results:
    for folder in dict.fromkeys((project.shared_dir, project.state_dir, project.loop_dir)):
        existing = next(one for one in (folder, *folder.parents) if one.exists())
        try:
            with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
                probe.write(b"?")
        except OSError as error:
            raise HarnessError(
                f"{existing} cannot be written ({error.strerror}), so nothing can be approved or saved. "
                "Free some space, or mend its permissions."
            ) from error
    damaged = damaged_records(project)
    for path in damaged:
        yield State.FAILED, str(DamagedRecordError(path))
    if not damaged:
        yield State.OK, f"{project.state_dir} can be written, and its records are whole."


def _project(project: Project) -> Results:
    if not project.checkout:
        yield State.NOTE, "This is not a git repository, so nothing can be snapshotted, graded or pushed."
    if enrolment := project.enrolment:
        yield State.OK, f"{project.root} is enrolled{', with automatic evals' if enrolment.evals else ''}."
    else:
        yield State.NOTE, "The gate is on, but hooks will not push or run checks until you run `loopharness enable`."
