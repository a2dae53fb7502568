"""The approval requests that belong to a run."""

import contextlib

from loopharness.context import Context
from loopharness.gate.requests import Request, close_request, waiting
from loopharness.loop.state import Run
from loopharness.support.errors import HarnessError

# The `tool` of the requests that the loop makes itself.
RUBRIC, TESTS = "loop-rubric", "loop-tests"


def requests_of(context: Context, run: Run) -> list[Request]:
    return [request for request in waiting(context) if request.run == run.id]


def withdraw(context: Context, run: Run, *tools: str) -> None:
    for request in requests_of(context, run):
        if request.subject.tool in tools:
            with contextlib.suppress(HarnessError):  # a person answered it meanwhile
                close_request(context, request)
