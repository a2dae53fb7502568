"""What every way of installing must be able to do, and a later release to upgrade to."""

import json
import re

from support.sandbox import REPOSITORY
from support.scripted_model import bash

PUSH = "git push origin HEAD:main"
_NEW_TOOL = "acmectl ship"
_NEW_RULES = f'''"""Acme."""

from loopharness.rules.kinds import releases

RULES = (releases(id="acme.ship", words="{_NEW_TOOL}", hits=("{_NEW_TOOL}",), misses=("acmectl plan",)),)
'''


def succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def do_the_main_job(claude):
    """In an enrolled project: the work branch is pushed, and a push to main is held until its one approval."""
    project = claude.sandbox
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

    request_id = re.search(r"/loop-approve (\w+)", claude.model.heard())[1]
    second = claude.prompt(f"/loop-approve {request_id}", "--resume", first["session_id"])
    assert project.remote_refs()["refs/heads/main"] == head
    assert len(second["permission_denials"]) == 1


def make_next_release(source):
    """Give a copy of the repository a higher version and one more rule, in one new file."""
    version = json.loads((REPOSITORY / "plugin.json").read_text())["version"]
    for name in ("pyproject.toml", "plugin.json", ".claude-plugin/plugin.json"):
        (source / name).write_text((source / name).read_text().replace(f'"{version}"', '"99.0.0"'))
    (source / "src/loopharness/rules/catalog/acme.py").write_text(_NEW_RULES)


def runs_the_next_release(claude):
    claude.model.requests.clear()
    denials = claude.prompt("go", script=[bash(f"{_NEW_TOOL}; true")])["permission_denials"]
    assert bool(denials) == ("Held by acme.ship" in claude.model.heard()), "something else held it"
    return bool(denials)
