from dataclasses import dataclass

import pytest


@pytest.mark.evals(files=["cases"])
def test_case(eval_case):
    eval_case.run().assert_passed()


@dataclass
class Lookup:
    order: str
    status: str


def as_lookup(response, trace):
    return Lookup(order=trace.tool_calls[0].arguments["id"], status=response.split()[-1].rstrip("."))


@pytest.mark.evals(runner="order-bot")
def test_a_late_order_is_owned_up_to(evals):
    result = evals.scenario("Where is B-40?", tools=["lookup_order"]).run(as_lookup)
    assert result.output == Lookup("B-40", "delayed")
