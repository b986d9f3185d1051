"""Gives a type, from the schema, to values that came from markup in which everything is text."""

from typing import Any

from proxy.repair.excerpts import shown
from proxy.repair.findings import Fault
from proxy.repair.lenient import Unreadable, read_json
from tool_registry.schema.positions import SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED


def typed(arguments: dict[str, Any], keys: frozenset[str], root: SchemaPosition) -> tuple[dict[str, Any], list[Fault]]:
    result, faults = dict(arguments), []
    objects = root.branches()
    for key in (key for key in arguments if key in keys):
        text = arguments[key]
        try:
            value = read_json(text)[0]
        except Unreadable:
            continue
        names = [
            (s, name) for s in objects for name in ([key] if key in s.fields else s.fields_by_fold.get(fold(key), ()))
        ]
        branches = [inner for s, name in names or [(s, key) for s in objects] for inner in s.child(name).branches()]
        as_text = any(branch.suits(text) for branch in branches)
        as_value = not isinstance(value, str) and value is not UNDEFINED and any(s.suits(value) for s in branches)
        if as_text and as_value:
            faults.append(Fault("type", "untyped", (key,), sent=shown(text)))
        elif as_value or (not as_text and value is None):
            result[key] = value
    return result, faults
