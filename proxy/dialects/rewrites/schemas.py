"""Loosens the schemas that go upstream. Calls are still checked against the real ones."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.rewrites.healings import SHAPE, Healing
from proxy.dialects.rewrites.histories import with_list
from proxy.dialects.rewrites.root_unions import UNIONS, as_one_object
from proxy.dialects.rewrites.tool_lists import with_tools

# llama.cpp's grammar stops at 2,000 repetitions, and sooner where they are nested.
_LARGEST_BOUND = 1000
_BOUNDS = ("maxLength", "minLength", "maxItems", "minItems")
# Not `not` and `if`: to loosen what they hold would tighten the whole.
_HOLD_SCHEMAS = (*UNIONS, "items", "prefixItems", "additionalProperties", "propertyNames", "contains", "then", "else")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")

_Change = Callable[[Json], Json]


def _loosened(healing: Healing, body: Json) -> Json:
    return with_tools(body, lambda tools: [_loosened_tool(healing, tool) for tool in tools])


def _loosened_tool(healing: Healing, tool: Json) -> Json:
    if tool.get("type") == "namespace":
        return with_list(tool, "tools", lambda members: [_loosened_tool(healing, member) for member in members])
    if function := object_at(tool, "function"):
        return tool | {"function": _loosened_tool(healing, function)}
    key = "input_schema" if "input_schema" in tool else "parameters"
    schema = object_at(tool, key)
    looser = _LOOSENERS[healing](schema)
    if looser == schema:
        return tool
    # Strict mode has no form for "any value" or "any of these fields".
    if healing in SHAPE and tool.get("strict"):
        return tool | {key: looser, "strict": False}
    return tool | {key: looser}


def _everywhere(change: _Change, schema: Any) -> Any:
    if isinstance(schema, list):
        return [_everywhere(change, member) for member in schema]
    if not isinstance(schema, dict):
        return schema

    changed = schema | {key: _everywhere(change, schema[key]) for key in _HOLD_SCHEMAS if key in schema}
    for key in _HOLD_NAMED_SCHEMAS:
        if named := object_at(schema, key):
            changed[key] = {name: _everywhere(change, member) for name, member in named.items()}
    # Looser branches may overlap.
    if changed.get("oneOf") != schema.get("oneOf") and "anyOf" not in changed:
        changed["anyOf"] = changed.pop("oneOf")
    return change(changed)


def _without_pattern(schema: Json) -> Json:
    pattern = schema.get("pattern")
    if not isinstance(pattern, str):
        return schema
    # The model must still meet it.
    description = f"{text_at(schema, 'description')} Must match the regular expression {pattern}".lstrip()
    return {key: value for key, value in schema.items() if key != "pattern"} | {"description": description}


def _without_large_bounds(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if not (key in _BOUNDS and _is_large(value))}


def _is_large(bound: Any) -> bool:
    return isinstance(bound, int | float | Decimal) and bound > _LARGEST_BOUND


def _with_items(schema: Json) -> Json:
    kind = schema.get("type")
    is_array = "array" in kind if isinstance(kind, list) else kind == "array"
    return schema | {"items": {}} if is_array and schema.get("items") is None else schema


def _without_root_union(schema: Json) -> Json:
    merged = as_one_object(schema)
    if merged is schema:
        return schema
    looser: Json = _everywhere(_without_reference_to_a_branch, merged)
    return looser


def _without_reference_to_a_branch(schema: Json) -> Json:
    if text_at(schema, "$ref").startswith(tuple(f"#/{union}/" for union in UNIONS)):
        return {key: value for key, value in schema.items() if key != "$ref"}
    return schema


_LOOSENERS: dict[Healing, _Change] = {
    Healing.SCHEMA_PATTERN: lambda schema: _everywhere(_without_pattern, schema),
    Healing.SCHEMA_BOUND: lambda schema: _everywhere(_without_large_bounds, schema),
    Healing.SCHEMA_ITEMS: lambda schema: _everywhere(_with_items, schema),
    Healing.SCHEMA_ROOT: _without_root_union,
}
STEPS = {healing: partial(_loosened, healing) for healing in _LOOSENERS}
