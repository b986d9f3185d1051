"""Checks, when a tool is registered, that its schema can be read and that its policy fits the schema."""

from collections.abc import Iterator
from typing import Any

from tool_registry.budget import Budget, OverBudget
from tool_registry.expressions import EvaluationFailed, Expression, FieldAbsent
from tool_registry.schema.document import Schema
from tool_registry.schema.positions import Node, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.tool import FieldPolicy, Policy, Rule, Tool
from tool_registry.values import Number, Path, dump, exact

Problems = Iterator[tuple[Path, str]]

_SECONDS = 2.0


def problems_of(tool: Tool) -> list[tuple[Path, str]]:
    try:
        with Budget(_SECONDS, isolated=True):
            schema = Schema(tool.parameters)
            if schema.problems:
                return [(("parameters", *path), reason) for path, reason in schema.problems]
            return [*_schema_problems(schema), *_policy_problems(tool.policy, SchemaPosition.root(schema))]
    except (OverBudget, RecursionError):
        return [(("parameters",), "the schema is too costly to check")]


def places_at(root: SchemaPosition, steps: tuple[str, ...]) -> list[SchemaPosition]:
    places = [root]
    for step in steps:
        places = list(dict.fromkeys(inner for place in places for inner in place.below(step)))
    return places


def _schema_problems(schema: Schema) -> Problems:
    if not any("object" in branch.types for branch in SchemaPosition.root(schema).branches()):
        yield ("parameters", "type"), "a tool's arguments must be an object"
    for path, body in schema.bodies():
        # Pydantic writes `default: null` for fields of any type. It is never filled in where it doesn't fit.
        if body.get("default") is not None and not Node(schema, body).accepts(body["default"]):
            yield ("parameters", *path, "default"), f"{dump(body['default'])[:80]} breaks the field's own schema"


def _policy_problems(policy: Policy, root: SchemaPosition) -> Problems:
    for name, field in policy.fields.items():
        for path, reason in _field_problems(name, field, policy, root):
            yield ("policy", "fields", name, *path), reason
    for index, rule in enumerate(policy.rules):
        for path, reason in _rule_problems(rule, policy, root):
            yield ("policy", "rules", index, *path), reason


def _field_problems(name: str, field: FieldPolicy, policy: Policy, root: SchemaPosition) -> Problems:
    steps = tuple(name.split("."))
    places = places_at(root, steps)
    if not places:
        yield (), "the schema has no such field"
        return

    def fits(value: Any) -> bool:
        return any(place.accepts(exact(value)) for place in places)

    for option in ("key_aliases", "default_expr"):
        if steps[-1] == "*" and getattr(field, option):
            yield (option,), "applies to a named field, not to the items of a list"
    yield from _key_alias_problems(steps, field, policy, root)
    options = [option for place in places for branch in place.branches() for option in branch.options or ()]
    for alias, target in field.value_aliases.items():
        if not fits(target):
            yield ("value_aliases", alias), f"{dump(target)[:80]} breaks the field's schema"
        elif alias in options and alias != target:
            yield ("value_aliases", alias), "is itself an allowed value"
        elif isinstance(target, str) and field.value_aliases.get(target, target) != target:
            yield ("value_aliases", alias), f"{target!r} is an alias too"
    try:
        if expression := field.default_expression:
            value = _try_out(expression, policy, root)
            if not isinstance(value, str | int | Number | list | dict) or not fits(value):
                yield ("default_expr",), f"gives {str(value)[:80]!r}, which breaks the field's schema"
    except FieldAbsent:
        pass
    except ValueError as error:
        yield ("default_expr",), str(error)


def _key_alias_problems(steps: tuple[str, ...], field: FieldPolicy, policy: Policy, root: SchemaPosition) -> Problems:
    siblings = {name for place in places_at(root, steps[:-1]) for branch in place.branches() for name in branch.fields}
    for alias in field.key_aliases:
        for sibling in sorted(siblings - {steps[-1]}):
            other = policy.field((*steps[:-1], sibling))
            if fold(alias) in map(fold, (sibling, *(other.key_aliases if other else ()))):
                yield ("key_aliases",), f"{alias!r} already means the field {sibling!r}"


def _rule_problems(rule: Rule, policy: Policy, root: SchemaPosition) -> Problems:
    if rule.field is not None and not places_at(root, tuple(rule.field.split("."))):
        yield ("field",), "the schema has no such field"
    try:
        if not isinstance(_try_out(rule.expression, policy, root), bool):
            yield ("check",), "must give true or false"
    except FieldAbsent:
        pass
    except ValueError as error:
        yield ("check",), str(error)


def _try_out(expression: Expression, policy: Policy, root: SchemaPosition) -> Any:
    """The expression's value for a call with no arguments. Raises FieldAbsent if that says nothing."""
    for steps in expression.fields:
        for depth in range(len(steps)):
            parents = places_at(root, steps[:depth])
            closed = all(s.lists_its_keys for place in parents for s in place.branches() if "object" in s.types)
            if parents and (closed or not depth) and not places_at(root, steps[: depth + 1]):
                # A misspelt field would make the expression be skipped on every call.
                raise ValueError(f"reads args.{'.'.join(steps)}, which the schema lacks")
    schema = root.nodes[0].schema
    items = [s for steps in expression.fields for p in places_at(root, (*steps, "*")) for s in p.branches()]
    if items and all(branch.lists_its_keys for branch in items):
        for name in set(expression.item_fields) - schema.field_names:
            raise ValueError(f"reads the field {name!r} of an item, which the schema lacks")
    try:
        with Budget(_SECONDS):
            return expression.evaluate({}, policy.zone)
    except OverBudget:
        raise FieldAbsent from None
    except EvaluationFailed as error:
        raise ValueError(f"cannot be evaluated: {error}") from error
