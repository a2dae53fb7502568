"""The base of what scenarios and plans are made of: a mistyped key is an error, and keys may be in camelCase."""

from typing import Any, ClassVar

from pydantic import model_validator
from pydantic.alias_generators import to_snake

from loopharness.support.records import Model


class Strict(Model, frozen=True):
    # Keys that other tools' files carry, and that mean nothing here.
    IGNORED: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields: dict[str, Any] = {}
        for key, value in given.items():
            if (name := to_snake(str(key))) in fields:
                raise ValueError(f"`{key}` is given twice, in two spellings")
            if value is not None and name not in cls.IGNORED:
                fields[name] = value
        fields = cls.translate(fields)
        if unknown := [name for name in fields if name not in cls.model_fields]:
            typed = next((key for key in given if to_snake(str(key)) == unknown[0]), unknown[0])
            raise ValueError(f"`{typed}` is not a known key. The keys are: {', '.join(cls.model_fields)}")
        return fields

    @classmethod
    def translate(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Override this to accept other ways of saying the same thing. The keys are in snake_case."""
        return fields


def moved(fields: dict[str, Any], **sources: str) -> dict[str, Any]:
    """`fields`, with the value at each source under its keyword. A source is a key, or `key.inner_key`."""
    fields = dict(fields)
    for name, source in sources.items():
        outer, _, inner = source.partition(".")
        if not inner:
            value = fields.pop(outer, None)
        elif isinstance(fields.get(outer), dict):
            rest = {to_snake(str(key)): item for key, item in fields.pop(outer).items()}
            value = rest.pop(inner, None)
            fields |= {outer: rest} if rest else {}
        else:
            continue
        if value is not None:
            if name in fields:
                raise ValueError(f"give `{name}` or `{source}`, not both")
            fields[name] = value
    return fields
