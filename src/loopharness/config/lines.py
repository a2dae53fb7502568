"""Picking `key: value` lines and rule blocks out of a Markdown file, however they were typed."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from loopharness.config.model import KEYS, RuleBlock, Verbatim, safety_of
from loopharness.support.errors import InputError

MAX_LINES = 5000
MAX_VALUE_CHARACTERS = 8000

_BULLET = r"(?:[-*+•]|\d{1,3}[.)])[ \t]+"
_SETTING = re.compile(
    rf"[ \t>]*+(?:{_BULLET}|\|[ \t]*+)?(?P<open>[*_`\"']{{0,3}})(?P<key>[A-Za-z][A-Za-z_ -]{{1,30}}?)"
    r"(?:(?P<close>[*_`\"']{0,3})[ \t]*+[:=：|](?:(?P=open)(?=\s|$))?)[ \t]*+(?P<value>.*)"
)
_LIST_ITEM = re.compile(rf"[ \t]*{_BULLET}(?P<item>.+)")
_FENCE = re.compile(r"[ \t]*(?:```|~~~)")
_RULE_BLOCK = re.compile(r"^[ \t]*(?:rules|tiers)[ \t]*:", re.MULTILINE | re.IGNORECASE)
# One that is never closed is matched too, and kept, so that the search does not start again at each later `<!--`.
_COMMENT = re.compile(r"(?ms)(?:^[ \t]*<!--.*?(?=-->|\Z)|<!--[^\n]*?(?=-->|$))(?P<closed>-->)?")
_BY_LETTERS = {key.replace("_", ""): key for key in KEYS}
_SAFETY_BY_LETTERS = [letters for letters, key in _BY_LETTERS.items() if safety_of(key)]


@dataclass(frozen=True, kw_only=True)
class Setting:
    key: str
    value: str
    where: str
    plain: bool  # written exactly as loop-harness reads it
    misspelt: str = ""  # the key as typed


def scan(text: str, file: str) -> Iterator[Setting | RuleBlock]:
    """Raises an InputError on reaching a limit, having yielded all that came before."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") if comment["closed"] else comment[0], text)
    lines = text.replace("\u00a0", " ").replace("\u200b", "").split("\n")
    yield from _found_in(lines[:MAX_LINES], file)
    if any(lines[MAX_LINES:]):
        raise InputError(f"{file} is longer than the limit of {MAX_LINES:,} lines.")


def _found_in(lines: list[str], file: str) -> Iterator[Setting | RuleBlock]:
    number, fence_end = 0, 0
    while number < len(lines):
        line = lines[number]
        number += 1
        if number > fence_end and _FENCE.match(line):
            close = next((at for at in range(number, len(lines)) if _FENCE.match(lines[at])), len(lines))
            body, fence_end = "\n".join(lines[number:close]), close + 1
            if _RULE_BLOCK.search(body):
                yield RuleBlock(file, number + 1, body)
                yield from filter(
                    None, (_setting(lines[at], file, at) for at in range(number, close) if lines[at][:1].isalpha())
                )
                number = fence_end
        elif setting := _setting(line, file, number - 1):
            items = [] if setting.value else list(_list_below(lines, number))
            separator = "|" if setting.key == "extra_gates" else " "
            value = separator.join(_clean(setting.key, item) for item in items)
            yield replace(setting, value=_within_limit(value, setting.where)) if items else setting


def _within_limit(value: str, where: str) -> str:
    if len(value) > MAX_VALUE_CHARACTERS:
        raise InputError(f"The value at {where} is longer than the limit of {MAX_VALUE_CHARACTERS:,} characters.")
    return value


def _list_below(lines: list[str], start: int) -> Iterator[str]:
    for at in range(start, len(lines)):
        if at == start and not lines[at].strip():
            continue
        if not (item := _LIST_ITEM.match(lines[at])) or _setting(lines[at], "", at):
            return
        yield item["item"]


def _setting(line: str, file: str, index: int) -> Setting | None:
    if not (match := _SETTING.match(line)):
        return None
    letters = re.sub(r"[_ -]", "", match["key"].lower())
    close = [letters] if letters in _BY_LETTERS else difflib.get_close_matches(letters, _SAFETY_BY_LETTERS, 1, 0.8)
    if not close:
        return None
    where = f"{file}:{index + 1}"
    key, value = _BY_LETTERS[close[0]], _within_limit(match["value"].strip(), where)
    if line.lstrip().startswith("|"):
        value = re.split(r"(?<!\\)\|", value)[0].replace(r"\|", "|")
    elif match["open"] and not match["close"] and value.endswith(match["open"]):
        value = (
            value.removesuffix(match["open"]) if not re.search(rf":{re.escape(match['open'])}(\s|$)", line) else value
        )
    misspelt = "" if letters in _BY_LETTERS else match["key"]
    return Setting(
        key=key,
        value=_clean(key, value),
        where=where,
        plain=line.startswith(f"{key}:"),
        misspelt=misspelt,
    )


def _clean(key: str, value: str) -> str:
    """The value without its Markdown, quotes and trailing comment."""
    value = value.strip()
    if code := re.fullmatch(r"`([^`]+)`(?:\s+#.*)?", value):
        return code[1]
    if Verbatim in KEYS[key].metadata:
        quoted = re.fullmatch(r"\"([^\"]+)\"|'([^']+)'", value)
        return quoted[1] or quoted[2] if quoted else value
    value = re.split(r"(?:^|\s)#", value, maxsplit=1)[0].strip()
    wrapped = re.fullmatch(r"\*\*(\w[^*]*)\*\*|[\"'“‘]([^\"'“”‘’]*)[\"'”’]", value)
    return wrapped[1] or wrapped[2] or "" if wrapped else value
