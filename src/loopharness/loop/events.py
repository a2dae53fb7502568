"""This feature's part in each hook event."""

from loopharness.context import Handlers

HANDLERS: Handlers = {}
