"""Looking an extension up. Installed packages are scanned only for a name that is not built in."""

import functools
import pkgutil
from typing import Any

import pluggy

from loopharness.evals.errors import EvalError
from loopharness.evals.extensions import builtin, hooks


class UnknownExtensionError(EvalError):
    """Nothing is registered under a name."""


@functools.cache
def find(what: str, name: str) -> Any:
    """`what` is `check`, `runner`, `reporter`, `tool` or `scenario_kind`: the hook `loopharness_<what>s` is asked."""
    found = _look_up(what, name)[1]
    try:
        return pkgutil.resolve_name(found) if isinstance(found, str) else found
    except (ImportError, AttributeError, ValueError) as error:
        raise EvalError(f"The {what.replace('_', ' ')} `{name}` could not be loaded from {found}: {error}") from error


def spelling(what: str, name: str) -> str:
    """`name` as it was registered. A hyphen and an underscore are the same."""
    return _look_up(what, name)[0]


@functools.cache
def _look_up(what: str, name: str) -> tuple[str, object]:
    for manager in (_built_in, _installed):
        offered = _offered(manager(), what)
        for known, thing in offered.items():
            if known.replace("-", "_") == name.replace("-", "_"):
                return known, thing
    choices = ", ".join(sorted(offered))
    raise UnknownExtensionError(f"`{name}` is not a known {what.replace('_', ' ')}. Use one of: {choices}.")


def _offered(manager: pluggy.PluginManager, what: str) -> dict[str, object]:
    answers = getattr(manager.hook, f"{hooks.GROUP}_{what}s")()
    return {name: thing for answer in answers for name, thing in answer.items()}


@functools.cache
def _built_in() -> pluggy.PluginManager:
    return _new_manager()


@functools.cache
def _installed() -> pluggy.PluginManager:
    manager = _new_manager()
    try:
        manager.load_setuptools_entrypoints(hooks.GROUP)
    except Exception as error:  # another package's import can raise anything
        message = f"A package with an entry point in `{hooks.GROUP}` could not be loaded: {error!r}. Mend or remove it."
        raise EvalError(message) from error
    return manager


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hooks.GROUP)
    manager.add_hookspecs(hooks.Specifications)
    manager.register(builtin)
    return manager
