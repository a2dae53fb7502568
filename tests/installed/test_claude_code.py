"""The plugin as a user gets it: from its marketplace, in the real Claude Code."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from support.git_server import served_plugin
from support.sandbox import REPOSITORY
from support.scripted_model import bash

PUSH = "git push origin HEAD:main"


def succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_manifests_are_valid_and_agree(claude):
    succeeds(claude.command("plugin", "validate", "--strict", REPOSITORY))
    manifest = (REPOSITORY / ".claude-plugin/plugin.json").read_bytes()
    assert (REPOSITORY / "plugin.json").read_bytes() == manifest
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    assert (
        json.loads(manifest)["version"] == json.loads((REPOSITORY / "package.json").read_text())["version"] == version
    )
    assert claude.sandbox.cli("--version").stdout.split()[-1] == version
    assert succeeds(claude.sandbox.run([REPOSITORY / "scripts/release-notes", f"v{version}"])).strip()


@pytest.mark.parametrize("source", ["directory", "git"])
def test_the_main_job(claude, project, model, tmp_path, source):
    claude.plugin = None
    if source == "directory":
        succeeds(project.cli("install", env=claude.env))
    else:
        with served_plugin(tmp_path) as (url, _):
            succeeds(claude.command("plugin", "marketplace", "add", url))
            succeeds(claude.command("plugin", "install", "loopharness@loopharness"))
    succeeds(project.cli("enable"))
    start = project.git("rev-parse", "main")

    work = bash("echo one > work.txt && git add work.txt && git commit -qm work")
    routes = [
        {"match": "please work", "turns": [work, bash(PUSH), "Held."]},
        {"match": "loop-approve", "turns": [bash(PUSH), bash(PUSH)]},
    ]
    first = claude.prompt("please work", script={"routes": routes})
    head = project.git("rev-parse", "HEAD")
    assert [denial["tool_input"]["command"] for denial in first["permission_denials"]] == [PUSH]
    assert project.remote_refs() == {"refs/heads/main": start, "refs/heads/feat/x": head}

    request_id = re.search(r"/loop-approve (\w+)", model.heard())[1]
    second = claude.prompt(f"/loop-approve {request_id}", "--resume", first["session_id"])
    assert project.remote_refs()["refs/heads/main"] == head
    assert len(second["permission_denials"]) == 1

    assert "its gate held a call" in succeeds(project.cli("doctor", env=claude.env))
    project.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in project.cli("doctor", env=claude.env).stdout

    succeeds(project.cli("install", "--undo", env=claude.env))
    assert "loopharness" not in (Path.home() / ".claude/settings.json").read_text()


def test_a_broken_gate_holds_and_a_plain_folder_is_left_alone(claude, project):
    broken = {"LOOPHARNESS_RUNTIME": "/dev/null/none"}
    write = {"tool": "Write", "input": {"file_path": str(project.root / "big.txt"), "content": "x" * 300_000}}
    held = claude.prompt("go", script=[bash("touch ran"), write], env=broken)
    assert (len(held["permission_denials"]), held["is_error"]) == (2, False)
    assert not (project.root / "ran").exists()

    project.sh("rm -r .claude")
    assert claude.prompt("go", env=broken)["permission_denials"] == []
    assert project.git("ls-files", "--others").split() == ["big.txt", "ran"]


def test_loop_init_sets_a_plain_repository_up(claude, project):
    project.sh("rm -r .claude")
    claude.prompt("/loop-init", script=[bash("loopharness init")])
    assert project.context.project.enrolled
    assert project.context.config.given
