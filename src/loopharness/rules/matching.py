"""Applying the rules to one command."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from loopharness.rules.arguments import Arguments, parse_arguments
from loopharness.rules.facts import Facts
from loopharness.rules.registry import Registry
from loopharness.rules.rule import ANY_PROGRAM, Grammar, Hit, Match, Rule
from loopharness.rules.verdict import Finding
from loopharness.shell.command import Command

_PLAIN = Grammar(programs="")


def findings_for(command: Command, facts: Facts, registry: Registry) -> Iterator[Finding]:
    grammar = registry.grammars.get(command.program, _PLAIN)
    arguments = parse_arguments(command.argv[1:], grammar.valued.split(), clusters=grammar.clusters)
    for rule in (*registry.by_program.get(command.program, ()), *registry.by_program.get(ANY_PROGRAM, ())):
        rest = _after_words(rule, arguments)
        if (
            rest is None
            or arguments.has(*rule.unless.split())
            or (rule.flags and not arguments.has(*rule.flags.split()))
        ):
            continue
        outcome = rule.when(Match(command, arguments, rest, facts)) if rule.when else True
        for hit in [Hit()] if outcome is True else [outcome] if isinstance(outcome, Hit) else outcome or ():
            yield Finding(
                rule=rule.id,
                tier=rule.tier,
                action=rule.action,
                why=hit.why or rule.why,
                instead=rule.instead,
                command=command.text,
                via=command.via,
                pins=hit.pins,
                discard=hit.discard,
                approvable=rule.approvable,
            )


def _after_words(rule: Rule, arguments: Arguments) -> tuple[str, ...] | None:
    operands, position = arguments.operands, 0
    for word in rule.words.split()[1:]:
        while position < len(operands) and not any(fnmatchcase(operands[position], one) for one in word.split("|")):
            if position not in arguments.doubtful:
                return None
            position += 1
        if position == len(operands):
            return None
        position += 1
    return tuple(operands[position:])
