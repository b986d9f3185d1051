"""JSON values whose numbers keep their spelling."""

import enum
import json
import re
from collections.abc import Hashable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any, Self

from msgspec import Raw

from tool_registry.budget import tick

Path = tuple[str | int, ...]

_encode = json.JSONEncoder(ensure_ascii=False).encode
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
"""Adds and multiplies with no rounding."""
_SURROGATE = re.compile("[\ud800-\udfff]")


class Number(Decimal):
    """An exact number that is written back as it was read: `1.10` stays `1.10`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


class Undefined(enum.Enum):
    UNDEFINED = "undefined"


UNDEFINED = Undefined.UNDEFINED

_TYPE_NAMES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    dict: "object",
    list: "array",
    type(None): "null",
    Undefined: "undefined",
}


def type_of(value: Any) -> str:
    """The narrowest JSON Schema type of a value. As the standard has it, `1.0` is an integer."""
    if name := _TYPE_NAMES.get(type(value)):
        return name
    return "integer" if value == int(value) else "number"


def has_type(value: Any, types: Any) -> bool:
    name = type_of(value)
    return name in types or (name == "integer" and "number" in types)


def dump(value: Any) -> str:
    if isinstance(value, str):
        # A lone surrogate has no UTF-8 form, so it stays an escape.
        return _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(value))
    if isinstance(value, dict):
        return "{" + ", ".join([f"{dump(key)}: {dump(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dump, value)) + "]"
    return _dump_scalar(value)


def _dump_scalar(value: Any) -> str:
    if isinstance(value, Number):
        return value.text
    if type(value) is int:
        return str(value)
    if isinstance(value, Raw):
        return bytes(value).decode(errors="replace")
    return "undefined" if value is UNDEFINED else _encode(value)


def identity(value: Any) -> Hashable:
    """A key that two values share exactly when JSON calls them equal: 1 is 1.0, but not true."""
    if isinstance(value, dict):
        return frozenset([(key, identity(item)) for key, item in value.items()])
    if isinstance(value, list):
        return tuple(map(identity, value))
    return (bool, value) if isinstance(value, bool) else value


def canonical(value: Any) -> str:
    """As `identity`, in text that is the same in any process."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{dump(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, Decimal) or type(value) is int:
        return str(EXACT.normalize(Decimal(value)))
    return dump(value)


def exact(value: Any) -> Any:
    """A deep copy with each float as the decimal that its author wrote."""
    if isinstance(value, dict):
        return {key: exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [exact(item) for item in value]
    return Number(repr(value)) if isinstance(value, float) else value


def pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def members_of(value: Any) -> list[tuple[str | int, Any]]:
    """Of an object or a list, each with its step in a path. Any other value has none."""
    tick()
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []
