"""One way to talk to each real host, as a person would, with the plugin put there by our own installer."""

import base64
import contextlib
import itertools
import json
import os
import re
import socket
import subprocess
import urllib.error
import urllib.request
import uuid

import psutil

from loopharness.hosts.installing import INSTALLERS
from loopharness.hosts.streams import text_of
from support.real_hosts import host_environment
from support.waiting import eventually


def put_on_path(name, model, monkeypatch):
    for variable, value in host_environment(name, model).items():
        monkeypatch.setenv(variable, value)


def request_id(refusal):
    found = re.search(r"/loop-approve (\w+)", refusal)
    assert found, refusal
    return found[1]


def _blocks(message):
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


class Conversation:
    """A session. `say` and `type` return the tool results that the model then saw."""

    def __init__(self, project, model):
        self.project, self.model = project, model
        self.routes, self.session, self.output = [], None, ""
        self._seen = set()

    def on(self, pattern, *turns):
        """Script what the model does after a message that matches `pattern`."""
        self.routes.insert(0, {"match": pattern, "turns": list(turns)})
        self.model.script = {**self.model.script, "routes": self.routes}

    def say(self, *turns, headless=False):
        cue = f"cue-{uuid.uuid4().hex}"
        self.on(cue, *turns)
        (self.run_headless if headless else self.send)(cue)
        return self.new_results()

    def type(self, command, arguments=""):
        self.send_command(command, arguments)
        return self.new_results()

    def new_results(self):
        """Each with all that the host added after it, since Claude Code sends a hook's context as further text."""
        results = {}
        for request in self.model.requests:
            messages = request.get("messages", [])
            latest = itertools.takewhile(lambda message: message["role"] != "assistant", reversed(messages))
            blocks = [block for message in latest for block in _blocks(message)]
            for result in (block for block in blocks if block["type"] == "tool_result"):
                results.setdefault(result["tool_use_id"], text_of(result.get("content")) + text_of(blocks))
        new = [text for call, text in results.items() if call not in self._seen]
        self._seen.update(results)
        return new

    def run(self, *argv):
        done = self.project.run(argv, env={"PWD": str(self.project.root)})
        self.output = done.stdout + done.stderr
        return done

    def close(self):
        pass


class ClaudeCode(Conversation):
    runner = "claude-code"

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def write(self, path, content):
        return {"tool": "Write", "input": {"file_path": str(self.project.root / path), "content": content}}

    def read(self, path):
        return {"tool": "Read", "input": {"file_path": str(self.project.root / path)}}

    def skill(self, name):
        return {"tool": "Skill", "input": {"skill": name}}

    def delegate(self, agent, prompt):
        task = {"subagent_type": f"loopharness:{agent}", "run_in_background": False}
        return {"tool": "Agent", "input": {"description": "check", "prompt": prompt, **task}}

    def send(self, text):
        resume = ["--resume", self.session] if self.session else []
        allowed = ["--permission-mode=acceptEdits", "--allowedTools=Bash,Skill"]
        done = self.run("claude", "-p", text, "--output-format=json", *allowed, *resume)
        assert done.returncode == 0, self.output
        self.session = json.loads(done.stdout)["session_id"]

    run_headless = send

    def send_command(self, command, arguments):
        self.send(f"/{command} {arguments}")


class _Opencode(Conversation):
    """Through `opencode serve`, which is what the TUI talks to."""

    runner = "opencode"
    server = None

    def write(self, path, content):
        return {"tool": "write", "input": {self.path_argument: path, "content": content}}

    def read(self, path):
        return {"tool": "read", "input": {self.path_argument: path}}

    def patch(self, hunks):
        return {"tool": self.patch_tool, "input": {"patchText": f"*** Begin Patch\n{hunks}\n*** End Patch"}}

    def run_headless(self, text):
        done = self.run("opencode", "run", *self.run_options, "--title=test", text)
        assert done.returncode == 0, self.output

    def request(self, path, body=None):
        if self.server is None:
            self._serve()
        login = base64.b64encode(b"opencode:test").decode()
        headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers), timeout=120) as response:
            return json.loads(response.read() or "null")

    def _serve(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, log = f"http://127.0.0.1:{port}", self.project.root.parent / "serve.log"
        with log.open("w") as output:
            self.server = subprocess.Popen(
                ["opencode", "serve", "--hostname=127.0.0.1", f"--port={port}"],
                cwd=self.project.root,
                env={**os.environ, "PWD": str(self.project.root), "OPENCODE_SERVER_PASSWORD": "test"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        eventually(lambda: self.url in log.read_text())

    def close(self):
        if self.server:
            for process in [*psutil.Process(self.server.pid).children(recursive=True), self.server]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.server.wait()


class OpencodeV1(_Opencode):
    path_argument, patch_tool, run_options = "filePath", "apply_patch", ()

    def shell(self, command, **options):
        return {"tool": "bash", "input": {"command": command, **options}}

    def skill(self, name):
        return {"tool": "skill", "input": {"name": name}}

    def delegate(self, agent, prompt):
        return {"tool": "task", "input": {"description": "check", "prompt": prompt, "subagent_type": agent}}

    def mcp(self, tool):
        return {"tool": f"stubs_{tool}", "input": {"text": "hi"}}

    def post(self, action, body):
        self.session = self.session or self.request("/session", {"title": "test"})["id"]
        return self.request(f"/session/{self.session}/{action}", body)

    def send(self, text):
        self.post("message", {"parts": [{"type": "text", "text": text}]})

    def send_command(self, command, arguments):
        with contextlib.suppress(urllib.error.HTTPError):  # how v1 reports a command that the plugin has answered
            self.post("command", {"command": command, "arguments": arguments})

    def compact(self):
        self.post("summarize", {"providerID": "anthropic", "modelID": "claude-sonnet-4-5"})


class OpencodeV2(_Opencode):
    path_argument, patch_tool, run_options = "path", "patch", ("--standalone",)

    def shell(self, command, **options):
        return {"tool": "shell", "input": {"command": command, **options}}

    def skill(self, name):
        return {"tool": "skill", "input": {"id": name}}

    def delegate(self, agent, prompt):
        return {"tool": "subagent", "input": {"description": "check", "prompt": prompt, "agent": agent}}

    def mcp(self, tool):
        return {"tool": "execute", "input": {"code": f'return await tools.stubs.{tool}({{text: "hi"}})'}}

    def post(self, action, body):
        place = {"title": "test", "location": {"directory": str(self.project.root)}}
        self.session = self.session or self.request("/api/session", place)["data"]["id"]
        self.request(f"/api/session/{self.session}/{action}", body)
        self.request(f"/api/experimental/session/{self.session}/wait", {})

    def send(self, text):
        self.post("prompt", {"text": text})

    def send_command(self, command, arguments):
        self.post("command", {"name": command, "text": arguments})

    def compact(self):
        self.post("compact", {})


HOSTS = {"claude": ClaudeCode, "opencode1": OpencodeV1, "opencode2": OpencodeV2}


@contextlib.contextmanager
def converse(name, project, model, monkeypatch):
    put_on_path(name, model, monkeypatch)
    INSTALLERS[HOSTS[name].runner].install(project.root)
    with contextlib.closing(HOSTS[name](project, model)) as conversation:
        yield conversation
