"""JSON with comments and trailing commas, as opencode's config is: reading it, and editing one list in place."""

import json
import re
from typing import Any

from loopharness.support.errors import InputError

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|\A\ufeff", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


def loads(text: str, where: object) -> dict[str, Any]:
    try:
        value = json.loads(_blank(_TRAILING_COMMA, _blank(_COMMENT, text)))
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from error
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold a JSON object.")
    return value


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that all else keeps its position."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
