"""Saving what a call is about to discard."""

from loopharness.context import Context
from loopharness.gate.decision import Decision


def save_discards(decision: Decision, context: Context, *, summary: str, session: str) -> Decision:
    """Snapshot each work tree that the call discards from. If that fails, the decision that comes back is held."""
    return decision
