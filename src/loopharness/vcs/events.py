"""Noting which tool calls commit, and pushing their branches when the turn ends."""

import contextlib

from loopharness.context import Context, Handlers
from loopharness.events import Event, EventKind, Reply
from loopharness.support.secrets import redact, scan_patterns
from loopharness.vcs import authorship
from loopharness.vcs.push import push_committed


def _before_tool(event: Event, context: Context) -> None:
    # On a full disk the call goes unnoted, and so unpushed. The gate's answer must not change.
    with contextlib.suppress(OSError):
        if event.call:
            authorship.before_call(context, event.session, event.call)


def _after_tool(event: Event, context: Context) -> None:
    if event.call:
        authorship.after_call(context, event.session, event.call)


def _turn_end(event: Event, context: Context) -> Reply | None:
    if event.background_work:
        return None
    return Reply(notice="\n".join(filter(None, (push.notice for push in push_committed(context, event.session)))))


def _session_end(event: Event, context: Context) -> None:
    authorship.close_calls(context, event.session)


def preload() -> None:
    import concurrent.futures.thread  # noqa: F401

    scan_patterns()
    redact("")


HANDLERS: Handlers = {
    EventKind.BEFORE_TOOL: _before_tool,
    EventKind.AFTER_TOOL: _after_tool,
    EventKind.TURN_END: _turn_end,
    EventKind.SESSION_END: _session_end,
}
