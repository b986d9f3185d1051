"""Fills in a policy's computed defaults."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Repair
from tool_registry.cel.errors import EvaluationFailed
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.values import Path


class _Object(NamedTuple):
    """An object in the call, with the branches of the schema that it may be."""

    fields: dict[str, Any]
    branches: list[Branch]
    path: Path


def fill_computed_defaults(arguments: dict[str, Any], contract: Contract) -> Iterator[Repair]:
    """Changes `arguments` in place. One default may read another, in any order."""
    waiting = [name for name, field in contract.policy.fields.items() if field.default_expr]
    while waiting:
        postponed = []
        for name in waiting:
            try:
                yield from _fill(name, arguments, contract)
            except EvaluationFailed:
                postponed.append(name)
        if postponed == waiting:
            return
        waiting = postponed


def _fill(name: str, arguments: dict[str, Any], contract: Contract) -> Iterator[Repair]:
    policy = contract.policy
    expression = policy.fields[name].default_expression
    *steps, key = name.split(".")
    lacking = [parent for parent in _objects(arguments, contract.root, steps, ()) if key not in parent.fields]
    if expression is None or not lacking:
        return
    value = expression.evaluate(arguments, policy.zone_of_default(name), passes_over_absent=False)
    for parent in lacking:
        path = (*parent.path, key)
        if _may_fill(parent, key, value) and not policy.holds_critical(path):
            parent.fields[key] = value
            yield Repair("default-expr", "missing", path)


def _may_fill(parent: _Object, key: str, value: Any) -> bool:
    if value is None:
        return False
    for branch in parent.branches:
        # Beside an undeclared key, the value may be there under the wrong name.
        may_be_misnamed = key in branch.required and not all(map(branch.declares, parent.fields))
        if key in branch.fields and branch.child(key).accepts(value) and not may_be_misnamed:
            return True
    return False


def _objects(value: Any, position: SchemaPosition, steps: list[str], path: Path) -> Iterator[_Object]:
    branches = _branches_of(value, position)
    if not branches:
        return
    if steps:
        for key, inner in _children(value, steps[0], branches[0]):
            yield from _objects(value[key], inner, steps[1:], (*path, key))
    elif isinstance(value, dict):
        yield _Object(value, branches, path)


def _branches_of(value: Any, position: SchemaPosition) -> list[Branch]:
    suited = [branch for branch in position.branches(value) if branch.suits(value)]
    if len(suited) == 1:
        return suited
    return [branch for branch in suited if branch.accepts(value)]


def _children(value: Any, step: str, branch: Branch) -> list[tuple[str | int, SchemaPosition]]:
    if step == "*" and isinstance(value, list):
        return [(index, branch.item(index)) for index in range(len(value))]
    if isinstance(value, dict) and step in value:
        return [(step, branch.child(step))]
    return []
