"""Checks on the text that the agent wrote, decoded: never on the host's JSON round it."""

from collections.abc import Iterator
from typing import Any

from loopharness.evals.checks.base import Check, CheckResult, Evidence, Phrase, Proposal, Span
from loopharness.hosts.runner import Said, Transcript
from loopharness.support.secrets import redact


class _Search(Check, frozen=True):
    value: Phrase
    include_tools: bool = False  # also search what tools were given and gave back

    @property
    def subject(self) -> str:
        return self.value

    @property
    def files_read(self) -> tuple[str, ...]:
        return ()

    def first_hit(self, evidence: Evidence) -> Span | None:
        for text, line in self._texts(evidence.transcript):
            if self.value in text.replace("\r\n", "\n"):
                line = max(line, 1)
                return Span(start_line=line, end_line=line, transcript_path=str(evidence.transcript_path))
        return None

    def _texts(self, transcript: Transcript) -> Iterator[tuple[str, int]]:
        for step in transcript.steps:
            if isinstance(step, Said):
                yield step.text, step.line
            elif self.include_tools:
                yield from ((text, step.line) for text in strings_in([step.arguments, step.result]))
        yield transcript.answer, transcript.steps[-1].line if transcript.steps else 1


class OutputContains(_Search, frozen=True):
    def grade(self, evidence: Evidence) -> CheckResult:
        hit = self.first_hit(evidence)
        ending = "" if hit else redact(evidence.transcript.answer.strip(), evidence.credentials)[-200:]
        return self.result(
            hit is not None,
            expected=self.value,
            actual="present" if hit else "absent",
            hint=f"The agent never wrote {self.value!r}. It ended with {ending!r}.",
            proposal=Proposal(
                kind="literal_string_missing",
                instruction=f"Have the skill tell the agent to write {self.value!r}.",
                patch_snippet=self.value,
            ),
            transcript_span=hit,
        )


class OutputNotContains(_Search, frozen=True):
    def grade(self, evidence: Evidence) -> CheckResult:
        hit = self.first_hit(evidence)
        return self.result(
            hit is None,
            expected=f"absence of {self.value}",
            actual="present" if hit else "absent",
            hint=f"The agent wrote {self.value!r}.",
            proposal=Proposal(
                kind="forbidden_string_present",
                instruction=f"Remove what leads the agent to write {self.value!r}, or have the skill forbid it.",
                patch_snippet=self.value,
            ),
            transcript_span=hit,
        )


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
