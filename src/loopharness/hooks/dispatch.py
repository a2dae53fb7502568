"""A payload in, a hook's answer out: decode it, let each feature handle it in order, and encode the reply."""

import contextlib
import functools
import importlib
import json
import os
import re
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from loopharness.context import Context
from loopharness.events import Event, EventKind, Reply
from loopharness.hooks import last_resort
from loopharness.project import find_project
from loopharness.support.errors import HarnessError
from loopharness.support.files import write_atomic
from loopharness.support.locations import PACKAGE
from loopharness.support.records import Model
from loopharness.support.secrets import redact

# Each module has HANDLERS, and may have `preload()`. At a turn's end this order is: grade and commit, verify, push,
# start evals. The gate is last so that it never spends an approval on a call that another feature then refuses.
_GATE = "loopharness.gate.events"
FEATURES = (
    "loopharness.gate.briefing",
    "loopharness.hooks.housekeeping",
    "loopharness.audit.events",
    "loopharness.loop.events",
    "loopharness.guidance.events",
    "loopharness.loop.auto_verify",
    "loopharness.vcs.events",
    "loopharness.evals.events",
    _GATE,
)
_TYPICAL_PAYLOAD = b'{"hook_event_name":"PreToolUse","cwd":"/","tool_name":"Bash","tool_input":{"command":"ls"}}'
_HALF_PAIR = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # the rest stand for bytes of a path that is not UTF-8


def answer(host: str, raw: bytes) -> tuple[int, str, str]:
    """The exit status, stdout and stderr of one hook call."""
    context = None
    try:
        adapter = _adapter(host)
        try:
            payload = _parse(raw)
            event = adapter.decode(payload)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise HarnessError(f"the host's payload is malformed ({type(error).__name__}: {error})") from error
        context = _context_of(event) if event else None
        return 0, adapter.encode(payload, dispatch(event, context)) if context else "", ""
    except Exception as error:
        status, message = last_resort.outcome(raw, _describe(error, context))
        return status, "", message


def dispatch(event: Event, context: Context) -> Reply:
    reply = Reply()
    for feature in FEATURES:
        try:
            handler = importlib.import_module(feature).HANDLERS.get(event.kind)
            reply = reply.then((handler(event, context) if handler else None) or Reply())
        except Exception as error:
            if feature == _GATE:
                raise
            # Work that a failed step did not prove must not be pushed by the next one.
            notice = f"loopharness: {_describe(error, context)}. Run `loopharness doctor`."
            reply = reply.then(Reply(notice=notice, final=event.kind is EventKind.TURN_END))
        if reply.block or (reply.final and event.kind is not EventKind.BEFORE_TOOL):  # nothing skips the gate
            break
    return reply


def preload() -> None:
    """Load, in the resident process, all that calls will need."""
    for module in _modules():
        getattr(module, "preload", lambda: None)()
    Model.build_all()
    rehearse()


def rehearse() -> None:
    """Go through the motions of a call, with no effect."""
    _adapter("claude-code").decode(_parse(_TYPICAL_PAYLOAD))
    find_project(Path("/nonexistent"))
    for module in _modules():
        getattr(module, "rehearse", lambda: None)()


def _adapter(host: str) -> ModuleType:
    """It has `decode(payload) -> Event | None` and `encode(payload, reply) -> str`."""
    return importlib.import_module(f"loopharness.hosts.{host.partition('-')[0]}_hooks")


@functools.cache
def _modules() -> list[ModuleType]:
    hosts = [file.name.removesuffix("_hooks.py") for file in PACKAGE.glob("hosts/*_hooks.py")]
    return [*map(_adapter, sorted(hosts)), *map(importlib.import_module, FEATURES)]


def _parse(raw: bytes) -> Any:
    """Half of a surrogate pair is judged as U+FFFD, which is what a host puts in its place when it runs the call."""
    payload = json.loads(raw)
    if b"\\ud" not in raw:
        return payload
    return json.loads(_HALF_PAIR.sub("\ufffd", json.dumps(payload, ensure_ascii=False)))


def _context_of(event: Event) -> Context | None:
    """An agent that has left its project's folder is still under that project's gate."""
    for start in (event.cwd, Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd)):
        if project := find_project(start):
            return Context(project)
    return None


def _describe(error: Exception, context: Context | None) -> str:
    """An expected failure explains itself. A bug leaves its traceback in a log."""
    if isinstance(error, HarnessError | OSError):
        return redact(str(error)).rstrip(".")
    description = redact(f"it crashed with {type(error).__name__}: {error}")[:300]
    if context:
        with contextlib.suppress(OSError):
            log = context.project.shared_dir / "last-crash.log"
            write_atomic(log, redact("".join(traceback.format_exception(error))), private=True)
            description += f" (see {log})"
    return description
