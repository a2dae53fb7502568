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
    """`what` is `check`, `runner` or `reporter`: the hook `loopharness_<what>s` is asked."""
    offered = _offered(_built_in(), what)
    if name not in offered:
        offered = _offered(_installed(), what) | offered
    if name not in offered:
        raise UnknownExtensionError(f"`{name}` is not a known {what}. Use one of: {', '.join(sorted(offered))}.")
    found = offered[name]
    return pkgutil.resolve_name(found) if isinstance(found, str) else found


def _offered(manager: pluggy.PluginManager, what: str) -> dict[str, object]:
    answers = getattr(manager.hook, f"{hooks.GROUP}_{what}s")()
    return {name: thing for answer in answers for name, thing in answer.items()}


@functools.cache
def _built_in() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hooks.GROUP)
    manager.add_hookspecs(hooks.Specifications)
    manager.register(builtin)
    return manager


@functools.cache
def _installed() -> pluggy.PluginManager:
    manager = _built_in()
    manager.load_setuptools_entrypoints(hooks.GROUP)
    return manager
