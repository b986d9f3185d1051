"""Gives a type, from the schema, to values that came from markup in which everything is text."""

from typing import Any

from proxy.core.model.excerpts import shown
from proxy.core.model.findings import Fault
from proxy.core.read.lenient import Unreadable, may_be_thousands, read_json
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, Path


def typed(arguments: dict[str, Any], keys: frozenset[str], root: SchemaPosition) -> tuple[dict[str, Any], list[Fault]]:
    result = dict(arguments)
    faults: list[Fault] = []
    for key in filter(keys.__contains__, arguments):
        result[key] = _typed(arguments[key], _branches_of(key, root.branches()), (key,), faults)
    return result, faults


def _typed(value: Any, branches: list[Branch], path: Path, faults: list[Fault]) -> Any:
    """Where the markup nests, its leaves are the text."""
    tick()
    if isinstance(value, dict):
        return {key: _typed(item, _branches_of(key, branches), (*path, key), faults) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, _items_of(index, branches), (*path, index), faults) for index, item in enumerate(value)]
    readings = _readings(value, branches)
    if len(readings) > 1:
        faults.append(Fault("type", "untyped", path, sent=shown(value)))
    return readings[0]


def _items_of(index: int, parents: list[Branch]) -> list[Branch]:
    return [branch for parent in parents if "array" in parent.types for branch in parent.item(index).branches()]


def _readings(text: str, branches: list[Branch]) -> list[Any]:
    """The text itself, the JSON value that it spells, or both."""
    value = _spelt_by(text, branches)
    if value is UNDEFINED:
        return [text]
    suited = [reading for reading in (text, value) if any(branch.suits(reading) for branch in branches)]
    if suited:
        return suited
    # A null that the field forbids may still mean that it is left out.
    return [None] if value is None else [text]


def _spelt_by(text: str, branches: list[Branch]) -> Any:
    """The JSON value, other than a string, that the text surely spells, or UNDEFINED."""
    if may_be_thousands(text) and not any("number" in branch.types for branch in branches):
        return UNDEFINED
    try:
        value = read_json(text)[0]
    except Unreadable:
        return UNDEFINED
    return UNDEFINED if isinstance(value, str) else value


def _branches_of(key: str, parents: list[Branch]) -> list[Branch]:
    """What the value may be, also if the key has yet to be repaired."""
    parents = [parent for parent in parents if "object" in parent.types]
    declared = [parent.child(name) for parent in parents for name in _fields_like(key, parent)]
    positions = declared or [parent.child(key) for parent in parents]
    return [branch for position in positions for branch in position.branches()]


def _fields_like(key: str, parent: Branch) -> list[str]:
    if key in parent.fields:
        return [key]
    return parent.fields_by_fold.get(fold(key), [])
