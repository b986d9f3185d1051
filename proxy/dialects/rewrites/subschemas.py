"""Finds the schemas of a request, and the schemas within those."""

from collections.abc import Callable
from functools import partial
from typing import Any

from proxy.dialects.envelope import Json, object_at
from proxy.dialects.rewrites.root_unions import UNIONS
from proxy.dialects.rewrites.shape import Change, Path, with_object
from proxy.dialects.rewrites.tool_lists import with_each_definition

DEFINITIONS = ("$defs", "definitions")
# Not `not` and `if`: to loosen what they hold would tighten the whole.
_HOLD_SCHEMAS = (*UNIONS, "items", "prefixItems", "additionalProperties", "propertyNames", "contains", "then", "else")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", *DEFINITIONS)


def in_tools(change: Change, body: Json, *, keeps_strict: bool = False) -> Json:
    def changed(definition: Json) -> Json:
        key = "input_schema" if "input_schema" in definition else "parameters"
        if key not in definition:
            return definition
        schema = object_at(definition, key)
        looser = change(schema)
        if looser == schema:
            return definition
        # Strict mode has no form for "any value" or "any of these fields".
        if definition.get("strict") and not keeps_strict:
            return definition | {key: looser, "strict": False}
        return definition | {key: looser}

    return with_each_definition(body, changed)


def in_answer(paths: tuple[Path, ...], change: Change, body: Json) -> Json:
    for path in paths:
        body = with_object(body, path, change)
    return body


def everywhere(change: Change) -> Change:
    def changed(schema: Json) -> Json:
        return change(with_subschemas(schema, changed))

    return changed


def with_subschemas(schema: Json, change: Callable[[Json], Any]) -> Json:
    """Those one level down."""
    member = partial(_changed, change)
    changed = schema | {key: member(schema[key]) for key in _HOLD_SCHEMAS if key in schema}
    for key in _HOLD_NAMED_SCHEMAS:
        if named := object_at(schema, key):
            changed[key] = {name: member(inner) for name, inner in named.items()}
    # Looser branches may overlap.
    if changed.get("oneOf") != schema.get("oneOf") and "anyOf" not in changed:
        changed["anyOf"] = changed.pop("oneOf")
    return changed


def _changed(change: Callable[[Json], Any], member: Any) -> Any:
    if isinstance(member, list):
        return [_changed(change, inner) for inner in member]
    return change(member) if isinstance(member, dict) else member
