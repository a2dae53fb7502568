"""Results of background evals, waiting for a hook that can carry them. Every tool call looks here."""

import contextlib
import os
import time
from pathlib import Path

from loopharness.project import Project
from loopharness.support.records import Record

AGENT, PERSON = "agent", "person"
_DAMAGED = "loopharness lost the news of a background eval. `loopharness eval status --latest` has the result."


class Message(Record):
    text: str


def post(project: Project, reader: str, text: str) -> None:
    Message(text=text).save(_folder(project) / f"{time.time_ns()}-{os.getpid()}.{reader}")


def take(project: Project, reader: str) -> str:
    """All that waits for `reader`, oldest first. Of hooks that race, the one that removes a message delivers it."""
    folder, texts = _folder(project), []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if name.endswith(f".{reader}"):
            message = Message.load_if_sound(folder / name) or Message(text=_DAMAGED)
            with contextlib.suppress(FileNotFoundError):
                (folder / name).unlink()
                texts.append(message.text)
    return "\n".join(texts)


def _folder(project: Project) -> Path:
    return project.state_dir / "eval-mail"
