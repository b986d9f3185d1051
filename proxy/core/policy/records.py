"""Reads a tool's result as data, whether it was written as JSON, as Python prints a value, or as YAML.

The text's start says which. No text is tried as two of them: where their quoting differs, a note could pass for a
field. For the same reason a text with a key twice is no record.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import yaml

from tool_registry.budget import require_isolation, tick

_TOO_LONG_TO_PARSE_HERE = 32 * 1024
_MAX_DEPTH = 64
_MAX_BITS = 1024
_BEGINS_AS_PYTHON = re.compile(r"[{\[(]|[\w.]+\(")
# `str()` of a Pydantic model: id=7 name='Ann'
_BEGINS_AS_FIELDS = re.compile(r"\w+=")
_STRING = r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# The rest of a text that is cut off, in one match. Or it would be searched again from each quote in it.
_OPEN_STRING = r"""['"](?s:.*)"""
_GAP_BETWEEN_FIELDS = re.compile(rf"{_STRING}|({_OPEN_STRING})|(?<!,) (?=\w+=)")
_OBJECT_OR_COMMENT = re.compile(rf"{_STRING}|(<[^<>]*+>)|#|{_OPEN_STRING}")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,79})(?:\.[0-9]+)?")
_PLAIN_WORDS = {"": None, "~": None, "null": None, "none": None, "true": True, "false": False}


def record_in(text: str) -> dict[str, Any] | list[Any] | None:
    if len(text) > _TOO_LONG_TO_PARSE_HERE:
        require_isolation()
    start = text.strip()
    try:
        try:
            value = json.loads(start, parse_float=Decimal, object_pairs_hook=_object_of)
        except json.JSONDecodeError:
            if _BEGINS_AS_FIELDS.match(start):
                start = "model(" + _GAP_BETWEEN_FIELDS.sub(lambda found: found[1] or found[2] or ", ", start) + ")"
            value = _from_python(start) if _BEGINS_AS_PYTHON.match(start) else _from_yaml(text)
        else:
            if isinstance(value, str):  # encoded twice
                return record_in(value)
    except (ValueError, ArithmeticError, SyntaxError, RecursionError, MemoryError, yaml.YAMLError):
        return None
    return value if isinstance(value, dict | list) else None


def values_at(value: Any, steps: Sequence[str]) -> Iterator[Any]:
    """From the top, and so never a field of that name somewhere below. A list stands for each of its items."""
    waiting, seen = [(value, 0)], set()
    while waiting:
        tick()
        value, depth = waiting.pop()
        if depth == len(steps):
            yield value
        elif isinstance(value, dict | list) and (id(value), depth) not in seen:
            # YAML's aliases can put one list in a billion places.
            seen.add((id(value), depth))
            is_any = steps[depth] == "*"
            if isinstance(value, list):
                waiting += [(item, depth + is_any) for item in value]
            elif is_any or sum(key.casefold() == steps[depth].casefold() for key in value) == 1:
                waiting += [(item, depth + 1) for key, item in value.items() if is_any or key == steps[depth]]


def _object_of(pairs: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    members = {str(key): value for key, value in pairs if not isinstance(key, dict | list)}
    if len(members) < len(pairs):
        raise ValueError
    return members


def _from_python(text: str) -> Any:
    """Parsed, and never run. An enum's `<Kind.A: 1>` has no value, and a comment or an open string is an error."""
    text = _OBJECT_OR_COMMENT.sub(lambda found: found[1] or ("None" if found[2] else "?"), text)
    with warnings.catch_warnings(action="ignore"):
        return _value_of(ast.parse(text, mode="eval").body)


def _value_of(node: ast.expr | None) -> Any:
    tick()
    match node:
        case ast.Constant(float() as number):
            return Decimal(repr(number))
        case ast.Constant(int() as number) if number.bit_length() > _MAX_BITS:
            return None
        case ast.Constant(str() | int() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return Decimal(repr(-number))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_value_of, items))
        case ast.Dict(keys, values):
            return _object_of([(_value_of(key), _value_of(item)) for key, item in zip(keys, values, strict=True)])
        case ast.Call(args=[only], keywords=[]):  # Decimal('9.50'), UUID('…')
            return _value_of(only)
        case ast.Call(args=[], keywords=fields):  # Customer(id=7)
            return _object_of([(field.arg, _value_of(field.value)) for field in fields])
    return None


def _from_yaml(text: str) -> Any:
    """From the parser's events, since a loader would keep the last of two keys, and read 0123 as 83."""
    anchors: dict[str, Any] = {}
    documents: list[Any] = []
    opened: list[tuple[str | None, list[Any]]] = [(None, documents)]
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        tick()
        anchor: str | None = getattr(event, "anchor", None)
        if isinstance(event, yaml.CollectionStartEvent):
            if len(opened) > _MAX_DEPTH:
                raise ValueError
            opened.append((anchor, []))
            continue
        value: Any
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, value = opened.pop()
            if isinstance(event, yaml.MappingEndEvent):
                value = _object_of(list(zip(value[::2], value[1::2], strict=True)))
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain_scalar(event.value)
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(anchor or "")
        else:
            continue
        if anchor:
            anchors[anchor] = value
        opened[-1][1].append(value)
    return documents[0] if len(documents) == 1 else None


def _plain_scalar(text: str) -> Any:
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text) if "." in text else int(text)
    return _PLAIN_WORDS.get(text.lower(), text)
