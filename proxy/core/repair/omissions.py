"""When a field that the model sent is left out, and when one that it left out is filled in."""

from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import STRICT_NULL, Repair
from proxy.core.repair.values import DECLINE
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.values import UNDEFINED, Path, exact, has_type, identity


def omission(key: str, item: Any, branch: Branch, contract: Contract, path: Path) -> Repair | None:
    """The repair that leaves the field out, if its value is a way of saying "no value"."""
    if item is UNDEFINED and _may_be_left_out(key, branch, contract, path):
        return Repair("undefined-omitted", "type", path)
    if key not in branch.fields:
        return None
    is_null = item is None or is_quoted_null(item, branch.child(key), contract, path)
    if not is_null or branch.child(key).accepts(None):
        return None

    if item is not None:
        # The model may have meant "none at all", and a default would say something else in its place.
        has_default = key in branch.defaults and default_for(key, branch, contract, path) is not DECLINE
        if has_default or _is_computed(contract, path) or key in branch.required:
            return None
        return Repair("quoted-null", "type", path)

    if contract.spec.strict:
        offered = [node.body for node in branch.nodes if node.schema not in contract.registered]
        if not any(key in body.get("required", ()) for body in offered):
            return Repair(STRICT_NULL, "type", path)
    if _may_be_left_out(key, branch, contract, path):
        return Repair("null-omitted", "type", path)
    return None


def is_quoted_null(item: Any, position: SchemaPosition, contract: Contract, path: Path) -> bool:
    """Whether this is the string "null", where it can be no text and no policy depends on the value."""
    if not isinstance(item, str) or item.strip() != "null":
        return False
    for branch in position.branches(item):
        entries = branch.item(0).branches(item) if "array" in branch.types else []
        if "string" in branch.types or any("null" in entry.options_by_fold for entry in entries):
            return False

    # A rule passes over a field that has no value, so this repair could lift it.
    field = next((step for step in reversed(path) if isinstance(step, str)), "")
    is_guarded = contract.spec.tool is not None and field.casefold() in contract.spec.tool.guarded_names
    return not is_guarded and not contract.policy.holds_critical(path)


def is_placeholder(key: str, item: Any, branch: Branch, contract: Contract, path: Path) -> bool:
    """Whether an optional field holds its own default, which is of a type that the field does not take."""
    defaults = {identity(exact(default)) for _, default in branch.defaults[key]}
    if defaults != {identity(item)}:
        return False
    # A value out of range, a choice among options or an item of a list is the model's to correct or withdraw.
    for field in branch.child(key).branches(item):
        if has_type(item, field.types) or "array" in field.types or field.options is not None:
            return False
    return _may_be_left_out(key, branch, contract, path) and not _is_computed(contract, path)


def default_for(key: str, branch: Branch, contract: Contract, path: Path) -> Any:
    """The one valid default of an absent field, or DECLINE."""
    if contract.policy.holds_critical(path) or _is_computed(contract, path):
        return DECLINE

    defaults = [default for schema, default in branch.defaults[key] if schema in contract.registered]
    if key not in branch.required:
        # An optional field's `default: null` is how Pydantic says "may be left out". Sent, a null may clear a value.
        defaults = [default for default in defaults if default is not None]
    elif not defaults:
        defaults = [default for _, default in branch.defaults[key]]

    if len(set(map(identity, defaults))) == 1 and branch.child(key).accepts(defaults[0]):
        return defaults[0]
    return DECLINE


def _may_be_left_out(key: str, branch: Branch, contract: Contract, path: Path) -> bool:
    return key not in branch.required and not contract.policy.is_critical(path)


def _is_computed(contract: Contract, path: Path) -> bool:
    field = contract.policy.field(path)
    return bool(field and field.default_expr)
