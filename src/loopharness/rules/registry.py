"""Every rule in the catalogue, indexed by program."""

import functools
import importlib
import pkgutil
from collections import defaultdict
from dataclasses import dataclass

from loopharness.rules import catalog
from loopharness.rules.rule import Grammar, Rule


@dataclass(frozen=True)
class Registry:
    rules: tuple[Rule, ...]
    by_program: dict[str, list[Rule]]
    grammars: dict[str, Grammar]


@functools.cache
def built_in() -> Registry:
    """A module that fails to import fails the gate closed: it is never skipped."""
    modules = [
        importlib.import_module(f"{catalog.__name__}.{found.name}") for found in pkgutil.iter_modules(catalog.__path__)
    ]
    rules = tuple(rule for module in modules for rule in module.RULES)
    by_program = defaultdict(list)
    for rule in rules:
        for program in rule.words.split()[0].split("|"):
            by_program[program].append(rule)
    grammars = [grammar for module in modules for grammar in getattr(module, "GRAMMARS", ())]
    return Registry(
        rules, dict(by_program), {name: grammar for grammar in grammars for name in grammar.programs.split()}
    )
