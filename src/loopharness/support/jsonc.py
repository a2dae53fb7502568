"""JSON with comments and trailing commas, as opencode and Deno write it: reading it, and taking items out of a list."""

import itertools
import json
import re
from collections.abc import Callable
from typing import Any

from loopharness.support.errors import InputError

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|\A\ufeff", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf"{_STRING}|[][{{}},:]")


def as_json(text: str) -> str:
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def loads(text: str, where: object) -> dict[str, Any]:
    try:
        value = json.loads(as_json(text))
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from error
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold a JSON object.")
    return value


def without_items(text: str, key: str, unwanted: Callable[[Any], bool]) -> str:
    """`text` less some items of its top-level list `key`. Comments, and everything else, stay as they are."""
    while True:
        bare = _blank(_COMMENT, text)
        separators = _separators(bare, key)
        items = [(start, end) for start, end in itertools.pairwise(separators) if bare[start + 1 : end].strip()]
        found = (item for item in items if unwanted(json.loads(_blank(_TRAILING_COMMA, bare[item[0] + 1 : item[1]]))))
        if not (item := next(found, None)):
            return text
        start, end = item
        comma = next(([at] for at in (end, start) if bare[at] == ","), [])
        inside = bare[start + 1 : end]
        first, last = end - len(inside.lstrip()), start + 1 + len(inside.rstrip())
        for cut_from, cut_to in sorted([(first, last), *((at, at + 1) for at in comma)], reverse=True):
            text = _cut(text, cut_from, cut_to)


def _separators(bare: str, key: str) -> list[int]:
    """Where the brackets and commas of the top-level list `key` are."""
    depth, recent, positions = 0, ["", ""], list[int]()
    for token in _TOKEN.finditer(bare):
        depth += token[0] in ("[", "{")
        if depth == 2 and (token[0] in (",", "]") if positions else [*recent, token[0]] == [f'"{key}"', ":", "["]):
            positions.append(token.start())
            if token[0] == "]":
                break
        depth -= token[0] in ("]", "}")
        recent = [recent[1], token[0]]
    return positions


def _cut(text: str, start: int, end: int) -> str:
    """Remove a span, and its line too if nothing else is on it."""
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1
    if line_end and not (text[line_start:start] + text[end:line_end]).strip():
        start, end = line_start, line_end
    return text[:start] + text[end:]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that all else keeps its position."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
