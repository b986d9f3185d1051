"""Finds a value that has been put inside one more object: under its field's own name, or as a list under `item`."""

from typing import Any, NamedTuple

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Fault, Repair
from proxy.core.repair.keys import may_take_key, stands_for_a_field
from proxy.core.repair.values import may_be_several
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import Path

# What a server that turns XML into JSON makes of `<tags><item>red</item></tags>`.
_ITEM = "item"


class Unwrapped(NamedTuple):
    value: Any
    repair: Repair


def unwrapped_value(
    value: dict[str, Any], branches: list[Branch], contract: Contract, path: Path
) -> Unwrapped | Fault | None:
    """None if the object is no wrapper, or may also be meant as it stands."""
    if len(value) != 1 or not path:
        return None
    ((key, inner),) = value.items()
    own_name = _ITEM if isinstance(path[-1], int) else path[-1]
    objects = [branch for branch in branches if "object" in branch.types]
    lists = [branch for branch in branches if "array" in branch.types]
    entries = [entry for branch in lists for entry in branch.item(0).branches(value) if "object" in entry.types]

    if key == _ITEM and lists:
        name = "wrapped-list"
        if not isinstance(inner, list):
            if not _is_one_item(inner, entries):
                return None
            inner = [inner]
    elif fold(key) == fold(own_name):
        name = "wrapped-field"
    else:
        return None

    # The key may be a real one: of the object that is wanted here, or of the list's only entry.
    if any(may_take_key(key, branch, contract, path) for branch in objects):
        return None
    if any(may_take_key(key, entry, contract, (*path, 0)) for entry in entries):
        return None

    is_valid = any(branch.accepts(value) for branch in objects)
    if objects:
        if isinstance(inner, dict):
            # An open object that requires nothing takes any wrapper, and the app would pass over all that it holds.
            if not _holds_only_fields(inner, objects) or (is_valid and contract.unknown_keys == "keep"):
                return None
        elif is_valid or not any(branch.suits(inner) for branch in branches):
            return None

    # Where it is valid as it stands, the key may be meant, as in `parent.parent`.
    if is_valid or contract.policy.holds_critical(path):
        return Fault("extra", "extra", (*path, key), ", ".join(objects[0].fields)) if objects else None
    return Unwrapped(inner, Repair(name, "structure", path))


def _is_one_item(value: Any, entries: list[Branch]) -> bool:
    """`entries` are the objects that an item may be."""
    if isinstance(value, str):
        # The key says that this is one item, so spaces don't part it. A comma still may.
        return not may_be_several(value.replace(" ", ""))
    if isinstance(value, dict) and entries:
        # With other keys, it may be one more wrapper, or a list written with indexes.
        return _holds_only_fields(value, entries)
    return value is not None


def _holds_only_fields(value: dict[str, Any], objects: list[Branch]) -> bool:
    return bool(value) and any(all(stands_for_a_field(key, branch) for key in value) for branch in objects)
