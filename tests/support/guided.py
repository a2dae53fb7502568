"""An agent's tool calls between their hooks, in-process, and packs to go with them."""

import json

from loopharness.guidance.manifest import write_manifest
from loopharness.hooks.dispatch import answer
from support.sandbox import SESSION, Answer

SWALLOWS = "def save(order):\n    try:\n        store(order)\n    except Exception:\n        pass\n"
CLEAN = "def total(prices):\n    return sum(prices)\n"


def detector(settings, matching="BANNED", not_matching="fine"):
    examples = f"## Matches\n\n```\n{matching}\n```\n\n## Does not match\n\n```\n{not_matching}\n```\n"
    return f"---\n{settings}\n---\n\nUse the café's own helper.\n\n{examples}"


def add_pack(project, name="house", settings="files: ['*.txt']\n", files=None):
    files = {"pack.yaml": settings, **({"detectors/banned.md": detector("regex: BANNED")} if files is None else files)}
    project.write({f".claude/loop/packs/{name}/{path}": content for path, content in files.items()})
    folder = project.root / ".claude/loop/packs" / name
    write_manifest(folder)
    return folder


class Agent:
    def __init__(self, project, session=SESSION, **identity):
        self.project, self.common = project, {"session_id": session, "cwd": str(project.root), **identity}

    def hook(self, event, **fields):
        return Answer(*answer("claude-code", json.dumps({**self.common, "hook_event_name": event, **fields}).encode()))

    def starts(self, source="startup"):
        return self.hook("SessionStart", source=source)

    def calls(self, tool, arguments, effect=lambda: None):
        """The first hook's answer if it refuses, else the second's."""
        before = self.hook("PreToolUse", tool_name=tool, tool_input=arguments)
        if not before.silent:
            return before
        effect()
        return self.hook("PostToolUse", tool_name=tool, tool_input=arguments)

    def writes(self, path, content, tool="Write"):
        key = "notebook_path" if tool == "NotebookEdit" else "file_path"
        return self.calls(tool, {key: str(self.project.root / path)}, lambda: self.project.write({path: content}))

    def reads(self, path, **arguments):
        return self.calls("Read", {"file_path": str(self.project.root / path), **arguments})

    def runs(self, command):
        return self.calls("Bash", {"command": command}, lambda: self.project.sh(command))

    def stops(self, saying="", **fields):
        return self.hook("Stop", last_assistant_message=saying, **fields)

    def types(self, command, arguments=""):
        return self.hook("UserPromptExpansion", command_name=f"loopharness:{command}", command_args=arguments)

    def runs_unseen(self, script):
        """A program that the gate cannot see into does this."""
        return self.calls("Bash", {"command": "opaque-tool"}, lambda: self.project.sh(script))
