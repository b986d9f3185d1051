"""Gives a type, from the schema, to values that came from markup in which everything is text."""

from typing import Any

from proxy.core.model.excerpts import shown
from proxy.core.model.findings import Fault
from proxy.core.read.lenient import Unreadable, may_be_thousands, read_json
from proxy.core.repair.flattened import flattened_field, place_of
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
        items = []
        for index, item in enumerate(value):
            inner = [each for branch in branches if "array" in branch.types for each in branch.item(index).branches()]
            items.append(_typed(item, inner, (*path, index), faults))
        return items

    # The text has a second reading if it surely spells a JSON value other than a string.
    if may_be_thousands(value) and not any("number" in branch.types for branch in branches):
        return value
    try:
        parsed, _ = read_json(value)
    except Unreadable:
        return value
    if parsed is UNDEFINED or isinstance(parsed, str):
        return value

    takes_text = any(branch.suits(value) for branch in branches)
    takes_parsed = any(branch.suits(parsed) for branch in branches)
    if takes_text and takes_parsed:
        faults.append(Fault("type", "untyped", path, sent=shown(value)))
    # A null that the field forbids may still mean that it is left out.
    if not takes_text and (takes_parsed or parsed is None):
        return parsed
    return value


def _branches_of(key: str, parents: list[Branch]) -> list[Branch]:
    """What the value may be, also if the key has yet to be repaired."""
    parents = [parent for parent in parents if "object" in parent.types]
    declared: list[Branch] = []
    for parent in parents:
        names = [key] if key in parent.fields else parent.fields_by_fold.get(fold(key), [])
        for name in names:
            declared += parent.child(name).branches()
        if not names and flattened_field(key, parent) and (place := place_of(key, parent)):
            declared += place.branches
    return declared or [branch for parent in parents for branch in parent.child(key).branches()]
