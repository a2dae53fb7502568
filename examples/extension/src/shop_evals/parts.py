"""A check, a test tool, a kind of scenario and a reporter."""

from pydantic import PositiveInt

from loopharness.evals.cases.scenario import Scenario
from loopharness.evals.checks.base import TrajectoryCheck
from loopharness.evals.reporters.base import Reporter
from loopharness.evals.tools.model import Reply, StubTool


class MaxWords(TrajectoryCheck, frozen=True):
    limit: PositiveInt

    @property
    def subject(self):
        return str(self.limit)

    def grade(self, evidence):
        words = len(evidence.transcript.answer.split())
        return self.result(words <= self.limit, expected=self.limit, actual=words, hint=f"It has {words} words.")


LOOKUP_ORDER = StubTool(
    name="lookup_order",
    description="Find where an order is.",
    parameters={"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    replies=(Reply(when={"id": "A-17"}, text="shipped"), Reply(when={"id": "B-40"}, text="delayed")),
)


class Faq(Scenario, frozen=True):
    """Questions in one session, each with a phrase that its answer must have."""

    answers: dict[str, str]

    def steps(self):
        return [
            {"prompt": question, "checks": [{"type": "response-contains", "all": [phrase]}]}
            for question, phrase in self.answers.items()
        ]


def _tap(results):
    lines = [f"{'ok' if case.passed else 'not ok'} {n} - {case.case_id}" for n, case in enumerate(results.cases, 1)]
    return "\n".join([f"1..{len(lines)}", *lines, ""])


TAP = Reporter(file_name="results.tap", render=_tap)
