"""A rule: the commands that it is about, what they do, and examples that keep it honest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from loopharness.rules.arguments import Arguments
from loopharness.rules.facts import Facts
from loopharness.rules.verdict import Action, Discard, Tier
from loopharness.shell.command import Command

ANY_PROGRAM = "*"
# Other tools reach the rules as commands too, so that one kind of rule, and of example, serves for all.
WRITE_TOOL = "@write"  # `@write PATH...`: a file tool writes or edits these
MCP_TOOL = "@mcp"  # `@mcp NAME JSON`


@dataclass(frozen=True, kw_only=True)
class Grammar:
    """How a program reads its options. A catalogue module lists these in GRAMMARS."""

    programs: str  # space-separated
    valued: str = ""  # space-separated options that take the next word
    clusters: bool = True


@dataclass(frozen=True)
class Match:
    """A command whose words fit a rule, as the rule's `when` sees it."""

    command: Command
    arguments: Arguments
    rest: tuple[str, ...]  # the operands after the rule's words
    facts: Facts


@dataclass(frozen=True, kw_only=True)
class Hit:
    """What a `when` returns when it has more to say than True."""

    why: str = ""  # replaces the rule's sentence with one that names the target
    pins: tuple[str, ...] = ()
    discard: Discard | None = None


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str
    words: str  # `npm|pnpm publish`: the program, then its leading operands; `|` for alternatives, `*` as a glob
    flags: str = ""  # only with one of these options
    unless: str = ""  # never with one of these options
    when: Callable[[Match], bool | Hit | Iterable[Hit] | None] | None = None
    tier: Tier
    action: Action
    why: str
    instead: str = ""
    hits: tuple[str, ...]
    misses: tuple[str, ...]
    approvable: bool = True
    example_agent: str = ""  # who runs the examples
