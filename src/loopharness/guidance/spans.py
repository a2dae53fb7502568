"""Which lines an edit changed."""

import bisect
import difflib
from dataclasses import dataclass

Span = tuple[int, int]  # lines from 0, the end excluded; empty where lines were only removed


@dataclass(frozen=True)
class Spans:
    """In order, and apart."""

    spans: tuple[Span, ...]

    def touch(self, first: int, last: int) -> bool:
        """Whether lines `first` to `last` hold a changed line, or border on a removed one."""
        index = bisect.bisect_left(self.spans, first, key=lambda span: max(span[0], span[1] - 1))
        if index == len(self.spans):
            return False
        start, end = self.spans[index]
        return start <= (last + 1 if start == end else last)

    def contain(self, first: int, last: int) -> bool:
        index = bisect.bisect_right(self.spans, first, key=lambda span: span[0])
        return index > 0 and last < self.spans[index - 1][1]

    def text_in(self, text: str) -> str:
        lines = text.split("\n")
        return "\n".join(line for start, end in self.spans for line in lines[start:end])

    def widened(self, lines: int) -> "Spans":
        merged: list[Span] = []
        for start, end in self.spans:
            overlaps = merged and start - lines <= merged[-1][1]
            merged.append((merged.pop()[0] if overlaps else max(0, start - lines), end + lines))
        return Spans(tuple(merged))


def changed_spans(before: str, after: str) -> tuple[Spans, Spans]:
    """The changed lines of each version. Indentation and line endings alone are no change."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    head = _shared_lines(old, new)
    tail = _shared_lines(old[head:][::-1], new[head:][::-1])
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    edits = [[head + line for line in lines] for tag, *lines in matcher.get_opcodes() if tag != "equal"]
    return Spans(tuple((edit[0], edit[1]) for edit in edits)), Spans(tuple((edit[2], edit[3]) for edit in edits))


def _shared_lines(old: list[str], new: list[str]) -> int:
    differences = (number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))
