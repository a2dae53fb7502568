"""The loop's part in each hook event. With no run active, a tool call costs one `stat`."""

import importlib

from loopharness.context import Context, Handler, Handlers
from loopharness.events import Event, EventKind, Reply


def _lazily(module: str, name: str) -> Handler:
    def handle(event: Event, context: Context) -> Reply | None:
        handler: Handler = getattr(importlib.import_module(f"loopharness.loop.{module}"), name)
        return handler(event, context)

    return handle


def _during_a_run(handler: Handler) -> Handler:
    return lambda event, context: handler(event, context) if context.active_run_file.exists() else None


def _after_any_run(handler: Handler) -> Handler:
    return lambda event, context: handler(event, context) if (context.project.state_dir / "runs").exists() else None


def preload() -> None:
    import psutil  # noqa: F401

    from loopharness.loop import session, turn_end  # noqa: F401


HANDLERS: Handlers = {
    EventKind.TYPED_COMMAND: _lazily("session", "typed_command"),
    EventKind.SESSION_START: _after_any_run(_lazily("session", "session_start")),
    EventKind.SESSION_END: _during_a_run(_lazily("session", "session_end")),
    EventKind.BEFORE_TOOL: _during_a_run(_lazily("session", "tool_call")),
    EventKind.AFTER_TOOL: _during_a_run(_lazily("session", "tool_call")),
    EventKind.SUBAGENT_END: _during_a_run(_lazily("turn_end", "verifier_report")),
    EventKind.TURN_END: _after_any_run(_lazily("turn_end", "turn_end")),
}
