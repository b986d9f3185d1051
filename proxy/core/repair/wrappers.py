"""Finds arguments that a model has put inside one more object, as in `{"arguments": {…}}`."""

from difflib import SequenceMatcher
from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Fault, Findings
from proxy.core.read.lenient import object_in
from proxy.core.repair.keys import stands_for_a_field
from tool_registry.spelling import fold, fold_tool_name
from tool_registry.values import UNDEFINED, identity

# Any other key may change the meaning, as in `{"keep": {"label": "tax"}}`, so the model is asked.
USUAL_NAMES = frozenset(("arguments", "args", "parameters", "params", "input", "kwargs", "properties", "payload"))
_KEYS_OF_THE_NAME = frozenset(("name", "function", "function_name", "tool", "tool_name"))
_EMPTY: tuple[Any, ...] = ("", {}, None)
_MAX_ECHOES = 20
_ALIKE = 0.7
_COMPARED_LETTERS = 64


def unwrapped(value: dict[str, Any], contract: Contract, findings: Findings) -> dict[str, Any] | Fault | None:
    """The arguments inside a wrapper, or a fault if that may mean something. `findings` are the whole call's."""
    value = _without_echoes(value)

    # Only the tool's name, and usual names that hold nothing, may stand beside a wrapper.
    keys = [key for key, item in value.items() if key not in _KEYS_OF_THE_NAME or item != contract.spec.name]
    if len(keys) > 1:
        keys = [key for key in keys if key not in USUAL_NAMES or value[key] not in _EMPTY]
    if len(keys) != 1 or any(branch.declares(name) for branch in contract.root.branches() for name in value):
        return None
    key = keys[0]
    inner = object_in(value[key]) if isinstance(value[key], str) else value[key]
    # The key may be a declared one by its spelling or an alias.
    is_renamed = any(finding.kind == "name" for finding in findings)
    if not isinstance(inner, dict) or is_renamed:
        return None

    if not any(branch.lists_its_keys for branch in contract.root.branches()):
        # With no schema, any key may be an argument. But a rule would pass over the fields that this one holds.
        guarded = contract.spec.tool.guarded_fields if contract.spec.tool else {}
        hides_them = key.casefold() not in guarded and any(name.casefold() in guarded for name in inner)
        return Fault("extra", "nested-arguments", (key,)) if hides_them else None

    is_refused = any(isinstance(finding, Fault) or finding.kind == "extra" for finding in findings)
    if not is_refused and not _overrules_validity(inner, contract):
        return None
    is_safe_name = key.lower() in USUAL_NAMES or fold_tool_name(key) == fold_tool_name(contract.spec.name)
    if is_safe_name and not _resembles_a_field(key, inner, contract):
        return inner
    return Fault("extra", "nested-arguments", (key,)) if _overrules_validity(inner, contract) else None


def _without_echoes(value: dict[str, Any]) -> dict[str, Any]:
    """Keys beside an object that only repeat what it holds say nothing of their own."""
    if not 1 < len(value) <= _MAX_ECHOES:
        return value
    for key, inner in value.items():
        if not isinstance(inner, dict):
            continue
        if all(identity(inner.get(name, UNDEFINED)) == identity(value[name]) for name in value.keys() - {key}):
            return {key: inner}
    return value


def _resembles_a_field(key: str, inner: dict[str, Any], contract: Contract) -> bool:
    """Whether the key is like a declared field that could hold the object, as its value or as an item."""
    names = set()
    for branch in contract.root.branches():
        for name in branch.fields:
            if name in inner:
                continue
            fields = branch.child(name).branches()
            items = [item for field in fields if field.describes_list for item in field.item(0).branches()]
            if any("object" in field.types for field in fields + items):
                names.add(fold(name))

    sent = fold(key[:_COMPARED_LETTERS])
    return any(sent in name or name in sent or SequenceMatcher(None, sent, name).ratio() >= _ALIKE for name in names)


def _overrules_validity(inner: dict[str, Any], contract: Contract) -> bool:
    """An open schema that requires nothing takes any wrapper, and the tool would then run with no arguments."""
    may_be_map = not all(branch.lists_its_keys for branch in contract.root.branches())
    if may_be_map or contract.unknown_keys == "keep" or not inner:
        return False
    return all(any(stands_for_a_field(key, branch) for branch in contract.root.branches()) for key in inner)
