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
    if value is None:
        return

    for parent in lacking:
        path = (*parent.path, key)
        if _may_fill(parent, key, value) and not policy.holds_critical(path):
            parent.fields[key] = value
            yield Repair("default-expr", "missing", path)


def _may_fill(parent: _Object, key: str, value: Any) -> bool:
    for branch in parent.branches:
        # Beside an undeclared key, the value may be there under the wrong name.
        may_be_misnamed = key in branch.required and not all(map(branch.declares, parent.fields))
        if key in branch.fields and branch.child(key).accepts(value) and not may_be_misnamed:
            return True
    return False


def _objects(value: Any, position: SchemaPosition, steps: list[str], path: Path) -> Iterator[_Object]:
    """Those that `steps` lead to. `*` stands for each item of a list."""
    branches = [branch for branch in position.branches(value) if branch.suits(value)]
    if len(branches) > 1:
        branches = [branch for branch in branches if branch.accepts(value)]
    if not branches:
        return
    if not steps:
        if isinstance(value, dict):
            yield _Object(value, branches, path)
        return

    step, *rest = steps
    if step == "*" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, branches[0].item(index), rest, (*path, index))
    elif isinstance(value, dict) and step in value:
        yield from _objects(value[step], branches[0].child(step), rest, (*path, step))
