"""Finds the faults that no call could avoid, because a tool's schemas contradict each other."""

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Fault
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.soundness import positions_at

_OF_A_FIELD = ("missing", "extra", "type", "enum", "structure")


def with_conflicts(faults: list[Fault], contract: Contract) -> list[Fault]:
    if not contract.registered:
        return faults
    restated = [Fault("conflict", "schema-conflict", f.path) if _is_conflict(f, contract) else f for f in faults]
    return list(dict.fromkeys(restated))


def _is_conflict(fault: Fault, contract: Contract) -> bool:
    if fault.kind not in _OF_A_FIELD or not fault.path or not isinstance(fault.path[-1], str):
        return False
    steps = tuple("*" if isinstance(step, int) else step for step in fault.path[:-1])
    objects = []
    for position in positions_at(contract.root, steps):
        objects += [branch for branch in position.branches() if "object" in branch.types]
    return bool(objects) and all(_needs_the_impossible(branch, fault.path[-1]) for branch in objects)


def _needs_the_impossible(branch: Branch, key: str) -> bool:
    """Whether the field is required and can have no value, though each schema alone could be satisfied."""
    field = branch.child(key)
    if key not in branch.required or _takes_a_value(field):
        return False
    requiring = {node.schema for node in branch.nodes if key in node.body.get("required", ())}
    return all(_takes_a_value(field.inner([node for node in field.nodes if node.schema is own])) for own in requiring)


def _takes_a_value(position: SchemaPosition) -> bool:
    return any(branch.types for branch in position.branches())
