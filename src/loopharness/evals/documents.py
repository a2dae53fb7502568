"""Reading the YAML and JSON files that people write, with errors that name the file and the field."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ValidationError

from loopharness.support.errors import InputError
from loopharness.support.files import read_typed

MAX_DEPTH = 50
MAX_VALUES = 200_000

# What editors and chat windows put into YAML, and the parser's own message does not name.
_PASTED = {
    r"\A\s*```": "Remove the Markdown fence round the text.",
    r"(?m)^ *\t": "A line is indented with a tab: use spaces.",
    "\u00a0": "The file holds a non-breaking space: use a plain one.",
}

_M = TypeVar("_M", bound=BaseModel)


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


# A field that takes `42`, `1.10` or `true` without quotes, as the text that was typed.
Text = Annotated[str, BeforeValidator(_as_text)]


def read_document(path: Path) -> Any:
    text = read_typed(path)
    try:
        if path.suffix == ".json":
            return json.loads(text, parse_float=_TypedFloat, object_pairs_hook=_unique_keys)
        _check_size(text)
        return yaml.load(text, _Loader)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = next((cause for mark, cause in _PASTED.items() if re.search(mark, text)), "")
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}. {cause}".rstrip()) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def validate(model: type[_M], fields: Any, file: object, prefix: str = "") -> _M:
    """`prefix` is where `fields` sit in the file, such as `checks[0]`."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        below = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        message = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if first["type"] == "model_type":
            message = "should be a mapping of keys to values"
        raise field_error(file, f"{prefix}{below}".lstrip("."), message) from error


def field_error(file: object, field: str, message: str) -> InputError:
    return InputError(": ".join(filter(None, (str(file), field, f"{message.rstrip('.')}."))))


class _TypedFloat(float):
    """A number that remembers its spelling."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number

    def __str__(self) -> str:
        return self.spelling


class _Loader(yaml.CSafeLoader):
    """Scalars as JSON has them. YAML 1.1 would make `no` false, `010` eight and `1:30` ninety."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _unique_keys([(key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": "~|null|",
    "bool": "true|false",
    "int": "0|-?[1-9][0-9]*",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: _TypedFloat(node.value))


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"`{key}` is given twice, and one would be lost.")
        mapping[key] = value
    return mapping


def _check_size(text: str) -> None:
    """Deep nesting overflows libyaml's stack, and a few aliases can stand for billions of values."""
    total = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            anchored[event.anchor] = MAX_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = total - before
        total += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH or total > MAX_VALUES:
            raise ValueError(f"it is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values.")
