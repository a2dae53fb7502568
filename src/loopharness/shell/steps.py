"""What a program that starts other programs hands back to the interpreter."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from loopharness.shell.command import Command, Redirect
from loopharness.shell.disk import Disk

_ASSIGNMENT = re.compile(r"[\w.-]+=(?!=)")


@dataclass(frozen=True, kw_only=True)
class Step:
    """Either `argv` or shell `text`, run in a child process. What is None stays as in the parent."""

    argv: Sequence[str] = ()
    text: str | None = None
    arguments: Sequence[str] = ()  # `$0`, `$1`... of the text
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None
    remote: str | None = None
    redirects: tuple[Redirect, ...] = ()
    source: tuple[str, str] | None = None  # the name and text of the script or recipe that this came from
    certain: bool = True
    complete: bool = True  # False marks that the program does more than its steps tell


# None means that the program starts nothing that we can see.
Launcher = Callable[[Command, Disk], list[Step] | None]


class UnreadableError(Exception):
    """A script that would run cannot be parsed."""

    def __init__(self, text: str, reason: str) -> None:
        super().__init__(reason)
        self.text = text


def leading_options(words: Sequence[str], valued: str = "") -> tuple[dict[str, str], list[str]]:
    """The options before the first operand, and the words from there on. `valued` names those that take a value."""
    options: dict[str, str] = {}
    takes_value = valued.split()
    position = 0
    while position < len(words) and (word := words[position]).startswith("-") and word != "-":
        position += 1
        if word == "--":
            break
        name, equals, value = word.partition("=")
        if not word.startswith("--") and name not in takes_value:
            end = next((end for end in range(1, len(word)) if f"-{word[end]}" in takes_value), len(word) - 1)
            options.update((f"-{letter}", "") for letter in word[1:end])
            name, value = f"-{word[end]}", word[end + 1 :]
            equals = value
        if name in takes_value and not equals:
            value = "".join(words[position : position + 1])
            position += 1
        options[name] = value
    return options, list(words[position:])


def all_options(words: Sequence[str], valued: str = "") -> tuple[dict[str, str], list[str]]:
    """As `leading_options`, for a program whose options may also follow its operands."""
    end = words.index("--") if "--" in words else len(words)
    options: dict[str, str] = {}
    operands: list[str] = []
    position = 0
    while position < end:
        if words[position].startswith("-") and words[position] != "-":
            found, unused = leading_options(words[position : min(position + 2, end)], valued)
            takes_two = not unused and not leading_options([words[position], "x"], valued)[1]
            options.update(found if takes_two else leading_options([words[position]], valued)[0])
            position += takes_two
        else:
            operands.append(words[position])
        position += 1
    return options, [*operands, *words[end + 1 :]]


def option(options: Mapping[str, str], names: str) -> str | None:
    """The value of whichever of these spellings was given."""
    return next((options[name] for name in names.split() if name in options), None)


def leading_assignments(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    count = next((index for index, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    return dict(word.split("=", 1) for word in words[:count]), list(words[count:])


def quoted(words: Iterable[str]) -> str:
    """Shell text for these words, in which their unknown parts stay whole."""
    return " ".join(
        "".join(f"\0{part}\0" if index % 2 else shlex.quote(part) for index, part in enumerate(word.split("\0")))
        for word in words
    )
