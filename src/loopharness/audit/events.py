"""The audit's part in each hook event: gathering evidence that would otherwise be lost, and the auditor's report."""

import contextlib

from loopharness.audit import witness
from loopharness.audit.questions import ASKED, needless_question
from loopharness.context import Context, Handlers
from loopharness.events import Event, EventKind, Reply, ToolKind
from loopharness.support.errors import HarnessError

# A witness that fails must not hold up a call, or the grading at a turn's end.
_unobtrusive = contextlib.suppress(OSError, HarnessError)


def _session_start(event: Event, context: Context) -> None:
    if event.source not in ("refresh", "compact"):
        with _unobtrusive:
            witness.observe(context, event.session, idle=True)


def _around_tool(event: Event, context: Context) -> None:
    if event.call and event.call.kind in (ToolKind.SHELL, ToolKind.MCP):
        with _unobtrusive:
            witness.observe(context, event.session, after_call=event.kind is EventKind.AFTER_TOOL)


def _turn_end(event: Event, context: Context) -> None:
    with _unobtrusive:
        if question := needless_question(event.last_message, pushes_are_held=context.config.gate_push):
            context.journal.append(ASKED, question, session=event.session)
    with _unobtrusive:
        witness.observe(context, event.session, idle=not event.background_work)
        witness.settle_tags(context, event.session, turn_is_over=not event.background_work)
        if event.last_message:
            witness.note_message(context)


def _subagent_end(event: Event, context: Context) -> Reply | None:
    if event.agent != "auditor":
        return None
    from loopharness.audit.evidence import Scope
    from loopharness.audit.opinion import opinion_file, parse_opinion
    from loopharness.audit.scoring import run_audit, write_audit

    scope = Scope.of(context)
    if opinion := parse_opinion(event.last_message):
        opinion.save(opinion_file(scope))
    audit = run_audit(scope)
    path = write_audit(scope, audit).relative_to(context.project.root)
    failed = f" Failed: {', '.join(audit.failed)}." if audit.failed else ""
    unread = "" if opinion else " The auditor's report graded no check, so it was left out."
    return Reply(notice=f"loopharness: audit {audit.upheld}/{audit.checkable}, written to {path}.{failed}{unread}")


HANDLERS: Handlers = {
    EventKind.SESSION_START: _session_start,
    EventKind.BEFORE_TOOL: _around_tool,
    EventKind.AFTER_TOOL: _around_tool,
    EventKind.TURN_END: _turn_end,
    EventKind.SESSION_END: _turn_end,
    EventKind.SUBAGENT_END: _subagent_end,
}
