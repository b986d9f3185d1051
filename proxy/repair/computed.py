"""Applies a policy's expressions to a call: computed defaults, then rules."""

from collections.abc import Iterator
from typing import Any

from proxy.repair.contract import Contract
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import Fault, Repair
from tool_registry.expressions import EvaluationFailed, FieldAbsent
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.values import Number, Path


def fill_computed_defaults(arguments: dict[str, Any], contract: Contract) -> Iterator[Repair]:
    """Changes `arguments` in place. One default may read another, in any order."""
    policy = contract.policy
    waiting = {name: field.default_expression for name, field in policy.fields.items() if field.default_expr}
    while waiting:
        before = len(waiting)
        for name, expression in list(waiting.items()):
            *steps, key = name.split(".")
            gaps = [gap for gap in _objects(arguments, contract.root, steps, ()) if key not in gap[0]]
            try:
                value = expression.evaluate(arguments, policy.zone) if gaps and expression else None
            except (FieldAbsent, EvaluationFailed):
                continue
            del waiting[name]
            for parent, branches, path in gaps:
                if _may_fill(parent, key, value, branches) and not policy.holds_critical((*path, key)):
                    parent[key] = value
                    yield Repair("default-expr", "missing", (*path, key))
        if len(waiting) == before:
            return


def broken_rules(arguments: dict[str, Any], contract: Contract, *, otherwise_valid: bool) -> Iterator[Fault]:
    for rule in contract.policy.rules:
        message = rule.message or rule.check
        try:
            holds = rule.expression.evaluate(arguments, contract.policy.zone) is True
        except FieldAbsent:
            holds = True
        except EvaluationFailed as error:
            # With a wrong type elsewhere that fault says it all. Without one, an unproven rule must not pass.
            holds, message = not otherwise_valid, f"{message} (could not be evaluated: {excerpt(str(error), 120)})"
        if not holds:
            yield Fault("rule", "rule", tuple(rule.field.split(".")) if rule.field else (), message)


def _may_fill(parent: dict[str, Any], key: str, value: Any, branches: list[Branch]) -> bool:
    if not (isinstance(value, str | int | list | dict) or (isinstance(value, Number) and value.is_finite())):
        return False
    return any(
        key in branch.fields
        and branch.child(key).accepts(value)
        and (key not in branch.required or all(map(branch.declares, parent)))
        for branch in branches
    )


def _objects(
    value: Any, place: SchemaPosition, steps: list[str], path: Path
) -> Iterator[tuple[Any, list[Branch], Path]]:
    branches = [branch for branch in place.branches(value) if branch.suits(value)]
    if len(branches) > 1:
        branches = [branch for branch in branches if branch.accepts(value)]
    if not steps:
        if isinstance(value, dict):
            yield value, branches, path
    elif branches and steps[0] == "*" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, branches[0].item(index), steps[1:], (*path, index))
    elif branches and isinstance(value, dict) and steps[0] in value:
        yield from _objects(value[steps[0]], branches[0].child(steps[0]), steps[1:], (*path, steps[0]))
