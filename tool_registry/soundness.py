"""Checks, when a tool is registered, that its schema can be read and that its policy fits the schema."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from tool_registry.budget import Budget, OverBudget
from tool_registry.cel.errors import EvaluationFailed, FailedOnThisData, FieldAbsent
from tool_registry.expressions import Expression
from tool_registry.policy import Document, FieldPolicy, Limit, Policy, ResultSource, Rule
from tool_registry.schema.document import Schema
from tool_registry.schema.patterns import may_differ_in_python
from tool_registry.schema.positions import Branch, Node, SchemaPosition
from tool_registry.schema.sloppy import left_blank
from tool_registry.spelling import fold
from tool_registry.tool import Tool
from tool_registry.values import UNDEFINED, Path, dump, exact, members_of, type_of

Problems = Iterator[tuple[Path, str]]

NOT_AN_OBJECT = "a tool's arguments must be an object"
_SECONDS = 2.0
_NOTHING_YET = {"calls": [], "messages": [], "read_untrusted": False, "call": {}}
# Left out, each of these lets other calls through.
_NEVER_BLANK = ("max_repeats", "grounded", "grounded_links", "when")


def problems_of(tool: Tool) -> list[tuple[Path, str]]:
    repeated: list[tuple[Path, str]] = []
    names = Counter(condition.name for condition in tool.conditions)
    for kind, tests in tool.policy.tests.items():
        for index, test in enumerate(tests):
            if test.name and names[test.name] > 1:
                repeated.append((("policy", kind, index, "name"), "another rule has this name"))

    try:
        with Budget(_SECONDS, isolated=True):
            problems = _problems(tool, Schema(tool.parameters))
            # A policy may have been written for the schema as it stands, slips and all.
            if problems and not _problems(tool, Schema(tool.parameters, literal=True)):
                problems = []
    except (OverBudget, RecursionError):
        problems = [(("parameters",), "the schema is too costly to check")]
    return [*repeated, *_blank_options(tool.policy, ("policy",)), *problems]


def positions_at(root: SchemaPosition, steps: tuple[str, ...]) -> list[SchemaPosition]:
    positions = [root]
    for step in steps:
        positions = list(dict.fromkeys(inner for position in positions for inner in position.below(step)))
    return positions


def _blank_options(part: Any, path: Path) -> Problems:
    if not isinstance(part, Document):
        for step, member in members_of(part):
            yield from _blank_options(member, (*path, step))
        return
    for option, value in part:
        if value is None and option in _NEVER_BLANK and option in part.model_fields_set:
            yield (*path, option), "has no value; give one, or leave it out"
        yield from _blank_options(value, (*path, option))


def _declared_at(root: SchemaPosition, steps: tuple[str, ...]) -> list[SchemaPosition]:
    """With no schema to go by, the request's may have any field, and any value in it."""
    return [root] if root.nodes[0].body is True else positions_at(root, steps)


def _problems(tool: Tool, schema: Schema) -> list[tuple[Path, str]]:
    if schema.problems:
        return [(("parameters", *path), reason) for path, reason in schema.problems]
    return [*_schema_problems(schema), *_policy_problems(tool.policy, SchemaPosition.root(schema))]


def _may_take(node: Node, value: Any) -> bool:
    return all(map(_depends_on_dialect, node.schema.errors(value, node.body)))


def _depends_on_dialect(error: ValidationError) -> bool:
    """Its author may have tried a pattern in Python, where `\\w` takes any letter. A call with the value is refused."""
    if str(error.validator) == "pattern":
        return may_differ_in_python(str(error.validator_value), str(error.instance))
    return any(map(_depends_on_dialect, error.context or ()))


def _fits(value: Any, positions: list[SchemaPosition]) -> bool:
    return any(all(_may_take(node, exact(value)) for node in position.nodes) for position in positions)


def _schema_problems(schema: Schema) -> Problems:
    if not any("object" in branch.types for branch in SchemaPosition.root(schema).branches()):
        yield ("parameters", "type"), NOT_AN_OBJECT
    for subschema in schema.known:
        for key in left_blank(subschema.written):
            # A plain null is left to lint: SDKs and MCP servers write one for each keyword that is not set.
            if ":" in key:
                yield ("parameters", *subschema.path, key), "needs a space after the colon"
    for path, body in schema.bodies():
        # Pydantic writes `default: null` for fields of any type. It is never filled in where it doesn't fit.
        if body.get("default") is not None and not _may_take(Node(schema, body), body["default"]):
            yield ("parameters", *path, "default"), f"{dump(body['default'])[:80]} breaks the field's own schema"


def _policy_problems(policy: Policy, root: SchemaPosition) -> Problems:
    for name, field in policy.fields.items():
        for path, reason in _field_problems(name, field, policy, root):
            yield ("policy", "fields", name, *path), reason
    yield from _key_alias_problems(policy, root)
    for index, rule in enumerate(policy.rules):
        for path, reason in _rule_problems(rule, policy, root):
            yield ("policy", "rules", index, *path), reason
    for index, limit in enumerate(policy.limits):
        for path, reason in _limit_problems(limit, policy, root):
            yield ("policy", "limits", index, *path), reason


def _field_problems(name: str, field: FieldPolicy, policy: Policy, root: SchemaPosition) -> Problems:
    steps = tuple(name.split("."))
    positions = _declared_at(root, steps)
    if not positions:
        yield (), "the schema has no such field"
        return
    for option in ("key_aliases", "default_expr"):
        if steps[-1] == "*" and getattr(field, option):
            yield (option,), "applies to a named field, not to the items of a list"
    yield from _value_alias_problems(field, positions)
    try:
        _check_default(field, positions, policy, root)
    except ValueError as error:
        yield ("default_expr",), str(error)
    for option in ("grounded", "grounded_links"):
        for index, source in enumerate(getattr(field, option) or ()):
            try:
                if isinstance(source, ResultSource) and source.expression:
                    _try_condition(source.expression, policy, root)
            except ValueError as error:
                yield (option, index, "when"), str(error)


def _value_alias_problems(field: FieldPolicy, positions: list[SchemaPosition]) -> Problems:
    options = [option for branch in _branches(positions) for option in branch.options or ()]
    for alias, target in field.value_aliases.items():
        if not _fits(target, positions):
            yield ("value_aliases", alias), f"{dump(target)[:80]} breaks the field's schema"
        elif alias in options and alias != target:
            yield ("value_aliases", alias), "is itself an allowed value"
        elif isinstance(target, str) and field.value_aliases.get(target, target) != target:
            yield ("value_aliases", alias), f"{target!r} is an alias too"


def _check_default(field: FieldPolicy, positions: list[SchemaPosition], policy: Policy, root: SchemaPosition) -> None:
    if field.default_expression is None:
        return
    if field.default_expression.reads_history or field.default_expression.reads_caller:
        raise ValueError("a default can't read calls or messages, or the caller; only a rule can")
    value = _try_out(field.default_expression, policy, root)
    if value is not UNDEFINED and (value is None or not _fits(value, positions)):
        raise ValueError(f"gives {str(value)[:80]!r}, which breaks the field's schema")


def _key_alias_problems(policy: Policy, root: SchemaPosition) -> Problems:
    by_parent: defaultdict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for name, field in policy.fields.items():
        *parent, key = name.split(".")
        if key != "*":
            by_parent[tuple(parent)][key] = field.key_aliases

    for steps, aliases_of in by_parent.items():
        declared = {key for branch in _branches(positions_at(root, steps)) for key in branch.fields}
        meanings: defaultdict[str, set[str]] = defaultdict(set)
        for key in declared | aliases_of.keys():
            for spelling in (key, *aliases_of.get(key, ())):
                meanings[fold(spelling)].add(key)
        for key, aliases in aliases_of.items():
            place = ("policy", "fields", ".".join((*steps, key)), "key_aliases")
            for alias in aliases:
                if other := min(meanings[fold(alias)] - {key}, default=None):
                    yield place, f"{alias!r} already means the field {other!r}"


def _rule_problems(rule: Rule, policy: Policy, root: SchemaPosition) -> Problems:
    if rule.field is not None and not _declared_at(root, tuple(rule.field.split("."))):
        yield ("field",), "the schema has no such field"
    try:
        _try_condition(rule.expression, policy, root)
    except ValueError as error:
        yield ("check",), str(error)


def _limit_problems(limit: Limit, policy: Policy, root: SchemaPosition) -> Problems:
    try:
        amount = _try_out(limit.sum_expression, policy, root)
        if amount is not UNDEFINED and type_of(amount) not in ("integer", "number"):
            raise ValueError("must give a number")
    except ValueError as error:
        yield ("sum",), str(error)
    try:
        if limit.per_expression:
            _try_out(limit.per_expression, policy, root)
    except ValueError as error:
        yield ("per",), str(error)


def _try_condition(expression: Expression, policy: Policy, root: SchemaPosition) -> None:
    value = _try_out(expression, policy, root)
    if value is not UNDEFINED and not isinstance(value, bool):
        raise ValueError("must give true or false")


def _try_out(expression: Expression, policy: Policy, root: SchemaPosition) -> Any:
    """The expression's value for a call with no arguments, or UNDEFINED if such a call says nothing."""
    for mistake in expression.mistakes:
        raise ValueError(mistake)
    # A misspelt field would make the expression be skipped on every call.
    for steps in expression.fields:
        if _is_undeclared(steps, root):
            raise ValueError(f"reads args.{'.'.join(steps)}, which the schema lacks")
    for name in _undeclared_item_fields(expression, root):
        raise ValueError(f"reads the field {name!r} of an item, which the schema lacks")
    try:
        with Budget(_SECONDS):
            return expression.evaluate({}, policy.zone, _NOTHING_YET)
    except (FieldAbsent, FailedOnThisData, OverBudget):
        return UNDEFINED
    except EvaluationFailed as error:
        raise ValueError(f"cannot be evaluated: {error}") from error


def _is_undeclared(steps: tuple[str, ...], root: SchemaPosition) -> bool:
    for depth in range(len(steps)):
        parents = positions_at(root, steps[:depth])
        are_listed = all(branch.lists_its_keys for branch in _branches(parents) if "object" in branch.types)
        if parents and (are_listed or depth == 0) and not _declared_at(root, steps[: depth + 1]):
            return True
    return False


def _undeclared_item_fields(expression: Expression, root: SchemaPosition) -> list[str]:
    items = [branch for steps in expression.fields for branch in _branches(positions_at(root, (*steps, "*")))]
    if not items or not all(branch.lists_its_keys for branch in items):
        return []
    return sorted(set(expression.item_fields) - root.nodes[0].schema.field_names)


def _branches(positions: list[SchemaPosition]) -> list[Branch]:
    return [branch for position in positions for branch in position.branches()]
