"""When a field that the model sent is left out, and when one that it left out is filled in."""

from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import STRICT_NULL, Repair
from proxy.core.repair.values import DECLINE
from tool_registry.schema.positions import Branch
from tool_registry.values import UNDEFINED, Path, exact, has_type, identity


def omission(key: str, item: Any, branch: Branch, contract: Contract, path: Path) -> Repair | None:
    """The repair that leaves the field out, if its value is a way of saying "no value"."""
    if item is UNDEFINED and _may_be_left_out(key, branch, contract, path):
        return Repair("undefined-omitted", "type", path)
    is_forbidden_null = item is None and key in branch.fields and not branch.child(key).accepts(None)
    if not is_forbidden_null:
        return None
    if contract.spec.strict and key not in _offered_as_required(branch, contract):
        return Repair(STRICT_NULL, "type", path)
    if _may_be_left_out(key, branch, contract, path):
        return Repair("null-omitted", "type", path)
    return None


def is_placeholder(key: str, item: Any, branch: Branch, contract: Contract, path: Path) -> bool:
    """Whether an optional field holds its own default, which is of a type that the field does not take."""
    defaults = {identity(exact(default)) for _, default in branch.defaults[key]}
    if defaults != {identity(item)} or any(_may_be_a_value(item, field) for field in branch.child(key).branches(item)):
        return False
    return _may_be_left_out(key, branch, contract, path) and not _is_computed(contract, path)


def _may_be_a_value(item: Any, field: Branch) -> bool:
    """A value out of range, a choice among options or an item of a list is the model's to correct or withdraw."""
    return has_type(item, field.types) or "array" in field.types or field.options is not None


def default_for(key: str, branch: Branch, contract: Contract, path: Path) -> Any:
    """The one valid default of an absent field, or DECLINE."""
    if contract.policy.holds_critical(path) or _is_computed(contract, path):
        return DECLINE
    defaults = _defaults_to_apply(key, branch, contract)
    if len(set(map(identity, defaults))) == 1 and branch.child(key).accepts(defaults[0]):
        return defaults[0]
    return DECLINE


def _defaults_to_apply(key: str, branch: Branch, contract: Contract) -> list[Any]:
    registered = [default for schema, default in branch.defaults[key] if schema in contract.registered]
    if key in branch.required:
        return registered or [default for _, default in branch.defaults[key]]
    # An optional field's `default: null` is how Pydantic says "may be left out". Sent, a null may clear a value.
    return [default for default in registered if default is not None]


def _may_be_left_out(key: str, branch: Branch, contract: Contract, path: Path) -> bool:
    return key not in branch.required and not contract.policy.is_critical(path)


def _is_computed(contract: Contract, path: Path) -> bool:
    field = contract.policy.field(path)
    return bool(field and field.default_expr)


def _offered_as_required(branch: Branch, contract: Contract) -> list[str]:
    offered = [node for node in branch.nodes if node.schema not in contract.registered]
    return [name for node in offered for name in node.body.get("required", ())]
