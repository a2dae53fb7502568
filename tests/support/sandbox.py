"""Scratch projects on real git, and the real entrypoints run against them."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from loopharness.context import Context

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("LOOPHARNESS_TEST_TOOLS", sys.prefix))
CACHE = Path(os.environ.get("LOOPHARNESS_TEST_CACHE", TOOLS.parent))
SESSION = "session-1"


def clean_environment(base):
    """A scratch HOME and nothing of the caller's."""
    home, temp = base / "home", base / "tmp"
    home.mkdir(parents=True)
    temp.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n"
    )
    return {
        "HOME": str(home),
        "TMPDIR": str(temp),
        "PATH": f"{TOOLS / 'bin'}:{CACHE / 'bin'}:{os.defpath}:/usr/local/bin",
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "GIT_CONFIG_NOSYSTEM": "1",
        "LOOPHARNESS_RUNTIME": str(TOOLS / "runtime"),
    }


@dataclass
class Answer:
    """A hook's answer, read as Claude Code reads it."""

    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return json.loads(self.stdout or "{}")

    @property
    def decision(self):
        """`deny`, `ask`, `block`, or None."""
        if self.status == 2:
            return "deny"
        return self.output.get("hookSpecificOutput", {}).get("permissionDecision") or self.output.get("decision")

    @property
    def reason(self):
        specific = self.output.get("hookSpecificOutput", {})
        return specific.get("permissionDecisionReason") or self.output.get("reason") or self.stderr

    @property
    def context(self):
        return self.output.get("hookSpecificOutput", {}).get("additionalContext", "")

    @property
    def notice(self):
        return self.output.get("systemMessage", "")

    @property
    def silent(self):
        return (self.status, self.stdout, self.stderr) == (0, "", "")

    @property
    def request_id(self):
        return re.search(r"/loop-approve (\w+)", self.reason)[1]


class Sandbox:
    """A folder to work in. Commands inherit os.environ, which the `environment` fixture has made clean."""

    def __init__(self, root):
        self.root = root
        self.remote = root.parent / f"{root.name}-origin.git"
        root.mkdir(parents=True, exist_ok=True)

    def make_repository(self, config="protected_branches: main master\n"):
        """A loop project on `feat/x`, with `main` pushed to a local bare `origin`. It is not enrolled."""
        self.write(
            {"README.md": "# Widget\n", ".claude/loop/loop.config.md": config, ".gitignore": ".claude/loop/.*\n"}
        )
        self.git("init", "-q", "--bare", "--template=", str(self.remote))
        self.sh(
            'git init -q --template= && git add -A && git commit -qm start && git remote add origin "$1" '
            "&& git push -qu origin main && git checkout -qb feat/x",
            str(self.remote),
        )
        return self

    @property
    def context(self):
        """A new one each time, so that it sees the config as it is now."""
        return Context.require(self.root)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def configure(self, text):
        self.write({".claude/loop/loop.config.md": text})

    def run(self, argv, *, cwd=".", env=None, stdin="", timeout=120):
        return subprocess.run(
            [str(word) for word in argv],
            cwd=self.root / cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    def sh(self, script, *arguments):
        done = self.run(["sh", "-c", script, "sh", *arguments])
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def git(self, *arguments):
        done = self.run(["git", *arguments])
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="work"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def remote_refs(self):
        lines = self.git("-C", str(self.remote), "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        return dict(line.split() for line in lines)

    def cli(self, *arguments, **options):
        return self.run([REPOSITORY / "bin/loopharness", *arguments], **options)

    def raw_hook(self, stdin, *, cwd=".", env=None):
        env = {"CLAUDE_PROJECT_DIR": str(self.root), **(env or {})}
        done = self.run([REPOSITORY / "hooks/run"], cwd=cwd, env=env, stdin=stdin)
        return Answer(done.returncode, done.stdout, done.stderr)

    def hook(self, event, *, cwd=".", env=None, session=SESSION, **fields):
        payload = {"session_id": session, "cwd": str(self.root / cwd), "hook_event_name": event, **fields}
        return self.raw_hook(json.dumps(payload), cwd=cwd, env=env)

    def before_bash(self, command, **options):
        """Ask the gate. The command is not run."""
        return self.hook(
            "PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id="call-1", **options
        )

    def agent_runs(self, command, **options):
        """Run a harmless command between its two hooks, as a host would. Returns the second hook's answer."""
        before = self.before_bash(command, **options)
        assert before.decision is None, before.reason
        self.sh(command)
        return self.hook(
            "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id="call-1", **options
        )

    def types(self, command, arguments="", **options):
        """A person types one of our slash commands."""
        return self.hook(
            "UserPromptExpansion", command_name=f"loopharness:{command}", command_args=arguments, **options
        )

    def stop(self, **options):
        return self.hook("Stop", **{"stop_hook_active": False, "background_tasks": [], "session_crons": [], **options})
