"""Gives a type, from the schema, to values that came from markup in which everything is text."""

from typing import Any

from proxy.repair.excerpts import shown
from proxy.repair.findings import Fault
from proxy.repair.lenient import Unreadable, may_be_thousands, read_json
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED


def typed(arguments: dict[str, Any], keys: frozenset[str], root: SchemaPosition) -> tuple[dict[str, Any], list[Fault]]:
    result = dict(arguments)
    faults = []
    for key in filter(keys.__contains__, arguments):
        readings = _readings(arguments[key], _branches_of(key, root))
        if len(readings) > 1:
            faults.append(Fault("type", "untyped", (key,), sent=shown(arguments[key])))
        else:
            result[key] = readings[0]
    return result, faults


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


def _branches_of(key: str, root: SchemaPosition) -> list[Branch]:
    """What the value may be, also if the key has yet to be repaired."""
    parents = root.branches()
    declared = [parent.child(name) for parent in parents for name in _fields_like(key, parent)]
    positions = declared or [parent.child(key) for parent in parents]
    return [branch for position in positions for branch in position.branches()]


def _fields_like(key: str, parent: Branch) -> list[str]:
    if key in parent.fields:
        return [key]
    return parent.fields_by_fold.get(fold(key), [])
