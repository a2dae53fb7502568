"""Comparing JSON values. The test tools' server imports this, so it stays light."""

from typing import Any


def same(first: Any, second: Any) -> bool:
    """JSON equality. Python's own has `True == 1`."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return isinstance(first, bool) == isinstance(second, bool) and bool(first == second)


def is_subset(wanted: Any, actual: Any) -> bool:
    """As `same`, but objects in `actual` may have more keys, at any depth."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return all(key in actual and is_subset(value, actual[key]) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and all(map(is_subset, wanted, actual))
    return same(wanted, actual)
