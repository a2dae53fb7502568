"""Recognising credentials, to keep them out of what we store and what we push."""

import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

REDACTED = "[REDACTED]"

# Shapes that only a real credential has. Each starts with plain text, which `re` finds far faster than a class, and
# each repeat is bounded or ends the pattern, so that time stays linear.
TOKEN_SHAPES = {
    "private key": r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]){1,40}+"
    r"(?:[A-Za-z-]{4,12}: [^\n\\]{1,80}+(?:\s|\\[nr]){1,40}+){0,3}[A-Za-z0-9+/][A-Za-z0-9+/=\s\\]{3,}",
    "PuTTY private key": r"Private-Lines: \d{1,3}\s{1,3}[A-Za-z0-9+/=\s]{40,}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "AWS secret key": r"""(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY)[\s"'=:]{1,9}+[A-Za-z0-9/+]{40}(?![\w/+])""",
    "Azure storage key": r"AccountKey=[A-Za-z0-9+/]{86}==",
    "Google API key": r"AIza[\w-]{35}(?![\w-])",
    "Google OAuth secret": r"GOCSPX-[\w-]{28}",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}",
    "GitHub fine-grained token": r"github_pat_\w{50,}",
    "GitLab token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    "Anthropic key": r"sk-ant-[\w-]{20,}",
    "OpenAI key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{40,}|[A-Za-z0-9]{48}\b)",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34}\b",
    "Slack token": r"xox[abeprs]-[A-Za-z0-9-]{20,}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{6,14}/B\w{6,14}/\w{20,}",
    "Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d{15,22}/[\w-]{60,}",
    "Stripe key": r"sk_live_[A-Za-z0-9]{20,}",
    "Stripe restricted key": r"rk_live_[A-Za-z0-9]{20,}",
    "SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "Shopify token": r"shp(?:at|ca|pa|ss)_[a-f0-9]{32}",
    "npm token": r"npm_[A-Za-z0-9]{36}\b",
    "PyPI token": r"pypi-AgE[\w-]{50,}",
    "RubyGems key": r"rubygems_[a-f0-9]{48}",
    "Docker Hub token": r"dckr_pat_[\w-]{27,}",
    "DigitalOcean token": r"do[opr]_v1_[a-f0-9]{64}",
    "Vault token": r"hvs\.[\w-]{90,}",
}
_SECRET_NAME = r"(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
_SECRET_VARIABLE = re.compile(rf"(?i){_SECRET_NAME}$")
_WORD_END = re.compile(r"(?<!\\)[A-Za-z0-9]\Z")  # the `n` of an escaped newline ends no word
_PLACEHOLDER = re.compile(r"(?i)x{12}|your[_-]")
# These have no shape of their own, so the value must also look random.
_ASSIGNED = r"""["']?[ \t]{0,9}[=:][ \t]{0,9}["']?([\w+/-]{24,200}+={0,2})(?![\w.(\[])"""
_NAMES = ("secret", "secret_key", "secret_access_key", "api_key", "apikey", "_token", "password")
_URL_PASSWORD = r"://[\w.-]{1,80}+:([\w%+=!~*.-]{10,200}+)@(?!localhost|127\.|[\w.-]{0,80}example)"
# Places where a credential is written. Group 1 is kept.
_PLACES = re.compile(
    rf"""(?i)({_SECRET_NAME}["']?\s?[=:]\s?|--[\w-]{{0,30}}{_SECRET_NAME}\ |\b(?:bearer|authorization:\ basic)\ )"""
    r"""(?:"[^"$\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'$&;|][^\s"'&;|]*)|(://[^/\s:@]{0,200}:)[^/\s@]{1,500}(?=@)"""
)


def find_secrets(text: str) -> Iterator[tuple[str, str]]:
    """The kind and value of each credential. A match holds a push, so this is far more choosy than `redact`."""
    shapes, assignments, url = scan_patterns()
    shaped = set()  # where each match ends, so that no value is reported twice
    for kind, shape in shapes.items():
        for match in shape.finditer(text):
            inside_a_word = _WORD_END.search(text[max(match.start() - 2, 0) : match.start()]) and match[0][0] != "-"
            if not inside_a_word and not _PLACEHOLDER.search(match[0][:60]):
                shaped.add(match.end())
                yield kind, "".join(match[0].split())
    lowered = text.encode("ascii", errors="replace").lower().decode()  # keeps every position
    places = [("password or key", match) for assignment in assignments for match in assignment.finditer(lowered)]
    for kind, match in (*places, *(("password in a URL", match) for match in url.finditer(text))):
        value = text[match.start(1) : match.end(1)]
        if match.end(1) not in shaped and _looks_random(value):
            yield kind, value


@functools.cache
def scan_patterns() -> tuple[dict[str, re.Pattern[str]], list[re.Pattern[str]], re.Pattern[str]]:
    shapes = {kind: re.compile(shape, re.ASCII) for kind, shape in TOKEN_SHAPES.items()}
    return shapes, [re.compile(name + _ASSIGNED) for name in _NAMES], re.compile(_URL_PASSWORD)


def _looks_random(value: str) -> bool:
    """Words, names and digests stay within one class of character for longer than a generated key does."""
    classes = ["a" if c.islower() else "A" if c.isupper() else "0" for c in value if c.isalnum()]
    changes = sum(first != second for first, second in itertools.pairwise(classes))
    return len(set(classes)) == 3 and changes >= 0.4 * len(value) and not re.search(r"(?i)test|fake|dummy", value)


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without anything that looks like a credential, any `known` one, or one from our environment."""
    return _without(text, _values_to_hide(known))


def redact_json(value: Any, known: Iterable[str] = ()) -> Any:
    """A JSON value with every string in it redacted."""
    hidden = _values_to_hide(known)

    def redacted(item: Any) -> Any:
        if isinstance(item, str):
            return _without(item, hidden)
        if isinstance(item, dict):
            return {key: redacted(inner) for key, inner in item.items()}
        return [redacted(inner) for inner in item] if isinstance(item, list | tuple) else item

    return redacted(value)


def _values_to_hide(known: Iterable[str]) -> list[str]:
    in_environment = (os.environ[name] for name in os.environ if _SECRET_VARIABLE.search(name))
    return [value for value in (*known, *in_environment) if len(value) >= 8]


def _without(text: str, hidden: list[str]) -> str:
    for value in hidden:
        text = text.replace(value, REDACTED)
    return _PLACES.sub(lambda match: (match[1] or match[2]) + REDACTED, _any_token().sub(REDACTED, text))


@functools.cache
def _any_token() -> re.Pattern[str]:
    """Compiled on first use: every command imports this module, and few of them redact."""
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?=-))(?:{'|'.join(TOKEN_SHAPES.values())})")
