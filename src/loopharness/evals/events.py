"""This feature's part in each hook event."""

from loopharness.context import Context, Handlers
from loopharness.evals.triggers import consent, mailbox
from loopharness.events import Event, EventKind, Reply


def _deliver(event: Event, context: Context) -> Reply | None:
    if event.agent_id or event.source == "refresh":  # a subagent would take the news away with it
        return None
    return Reply(
        context=mailbox.take(context.project, mailbox.AGENT), notice=mailbox.take(context.project, mailbox.PERSON)
    )


def _at_turn_end(event: Event, context: Context) -> Reply:
    notice = mailbox.take(context.project, mailbox.PERSON)  # the agent's copy waits: it would restart the turn
    if not event.background_work and consent.refusal(context.project) is None:
        from loopharness.evals.triggers.turn_end import start_for_touched_skills

        start_for_touched_skills(context.project)
    return Reply(notice=notice)


def preload() -> None:
    from loopharness.evals.triggers import turn_end  # noqa: F401


HANDLERS: Handlers = {
    EventKind.SESSION_START: _deliver,
    EventKind.AFTER_TOOL: _deliver,
    EventKind.TURN_END: _at_turn_end,
}
