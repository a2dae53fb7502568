"""Recognising credentials, to keep them out of what we store and what we push."""

import os
import re
from collections.abc import Iterable
from typing import Any

REDACTED = "[REDACTED]"

# Shapes that only a real credential has.
TOKEN_SHAPES = {
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[A-Za-z0-9+/=\s\\]*",
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,})",
    "Anthropic key": r"\bsk-ant-[\w-]{20,}",
    "Slack token": r"\bxox[abeprs]-[A-Za-z0-9-]{20,}",
}
_SECRET_NAME = r"(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
_TOKENS = re.compile("|".join(TOKEN_SHAPES.values()))
# Places where a credential is written. Group 1 is kept.
_PLACES = re.compile(
    rf"""(?i)({_SECRET_NAME}["']?\s?[=:]\s?|--[\w-]{{0,30}}{_SECRET_NAME}\ |\b(?:bearer|authorization:\ basic)\ )"""
    r"""(?:"[^"$\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'$&;|][^\s"'&;|]*)|(://[^/\s:@]{0,200}:)[^/\s@]{1,500}(?=@)"""
)


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without anything that looks like a credential, any `known` one, or one from our environment."""
    in_environment = (value for name, value in os.environ.items() if re.search(rf"(?i){_SECRET_NAME}$", name))
    for value in (*known, *in_environment):
        if len(value) >= 8:
            text = text.replace(value, REDACTED)
    return _PLACES.sub(lambda match: (match[1] or match[2]) + REDACTED, _TOKENS.sub(REDACTED, text))


def redact_json(value: Any, known: Iterable[str] = ()) -> Any:
    """A JSON value with every string in it redacted."""
    known = tuple(known)
    if isinstance(value, str):
        return redact(value, known)
    if isinstance(value, dict):
        return {key: redact_json(item, known) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_json(item, known) for item in value]
    return value
