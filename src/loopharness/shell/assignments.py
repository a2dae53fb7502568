"""`NAME=value`, alone, before a command, or after `export`, `local` and their kin."""

import re

from loopharness.shell.command import unknown
from loopharness.shell.expansion import Expander
from loopharness.shell.state import State, Value
from loopharness.shell.syntax import Array, Text, Word, bare_text

DECLARATIONS = frozenset({"export", "local", "declare", "typeset", "readonly"})
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:(\+?)=|(\[))", re.ASCII)


def is_assignment(word: Word) -> bool:
    match = _ASSIGNMENT.match(bare_text(word[:1]))
    return bool(match and (not match[3] or any(isinstance(part, Text) and "]=" in part.value for part in word)))


def evaluate_assignment(word: Word, expander: Expander) -> tuple[str, Value]:
    first, *rest = word
    assert isinstance(first, Text)
    match = _ASSIGNMENT.match(first.value)
    assert match
    name, appends, subscripted = match.groups()
    if rest and isinstance(rest[0], Array):
        items = tuple(expander.fields(rest[0].items))
        keyed = any(item.startswith("[") and "]=" in item for item in items)
        return name, (unknown(f"${name}"),) if keyed else (_items(expander.variable(name)) if appends else ()) + items
    text = expander.string((Text(first.value[match.end() :]), *rest))
    if subscripted:
        return name, (unknown(f"${name}"),)
    before = _items(expander.variable(name)) if appends else ()
    return name, (before[0] + text, *before[1:]) if len(before) > 1 else "".join(before) + text


def declare(keyword: str, words: list[Word], expander: Expander, *, in_function: bool) -> list[str]:
    """Carry out a declaration on `expander.state`, and give its arguments."""
    arguments: list[str] = []
    declared: list[tuple[str, Value]] = []
    for word in words:
        if is_assignment(word):
            name, value = evaluate_assignment(word, expander)
            declared.append((name, value))
            arguments.append(f"{name}={' '.join(_items(value))}")
        else:
            fields = expander.fields([word])
            arguments += fields
            parted = (field.partition("=") for field in fields)
            declared += [(name, text if equals else None) for name, equals, text in parted if name.isidentifier()]
    flags = "".join(argument for argument in arguments if argument.startswith("-"))
    is_local = in_function and keyword not in ("export", "readonly") and "g" not in flags
    for name, value in [] if set(flags) & set("fFp") else declared:
        state = _shadow(expander.state, name, expander.variable(name)) if is_local else expander.state
        if value is not None or is_local:
            state = state.assign(name, unknown(f"${name}") if set(flags) & set("Ailnu") else value)
        if keyword == "export" or "x" in flags:
            state = state._replace(exported=state.exported | {name})
        expander.state = state
    return arguments


def _shadow(state: State, name: str, value: Value) -> State:
    return state._replace(shadowed={name: value, **state.shadowed})


def _items(value: Value) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else () if value is None else (value,)
