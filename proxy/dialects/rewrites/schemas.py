"""Each of these loosens a schema. The reply is still checked against the real one."""

from decimal import Decimal
from typing import Any

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.rewrites.root_unions import UNIONS, as_one_object
from proxy.dialects.rewrites.shape import without
from proxy.dialects.rewrites.subschemas import DEFINITIONS, everywhere, with_subschemas
from proxy.dialects.rewrites.tool_lists import with_each_definition

# llama.cpp's grammar stops at 2,000 repetitions, and sooner where they are nested.
_LARGEST_BOUND = 1000
_BOUNDS = ("maxLength", "minLength", "maxItems", "minItems")
# Not `{}`, which llama.cpp takes for an object.
ANY_VALUE = {"description": "Any JSON value."}
_TYPES = {str: "string", int: "integer", Decimal: "number", bool: "boolean", list: "array", dict: "object"}


def without_pattern(schema: Json) -> Json:
    pattern = schema.get("pattern")
    if not isinstance(pattern, str):
        return schema
    return _described(without(schema, "pattern"), f"Must match the regular expression {pattern}")


def _described(schema: Json, demand: str) -> Json:
    """The model must still meet it."""
    return schema | {"description": f"{text_at(schema, 'description')} {demand}".lstrip()}


def without_large_bounds(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if not (key in _BOUNDS and _is_large(value))}


def _is_large(bound: Any) -> bool:
    return isinstance(bound, int | float | Decimal) and bound > _LARGEST_BOUND


def without_other_enums(schema: Json) -> Json:
    """Those that hold more than strings. The type stays, so that the model has no cause to quote a number."""
    options = schema.get("enum")
    if not isinstance(options, list) or all(isinstance(option, str) for option in options):
        return schema
    listed = ", ".join(envelope.dumps(option).decode() for option in options)
    return _described(without(with_evident_type(schema), "enum"), f"Must be one of: {listed}")


def without_booleans(schema: Json) -> Json:
    """`true` and `false` as schemas. Every server takes them for `additionalProperties`."""
    changed = dict(schema)
    for key in ("properties", "patternProperties", *DEFINITIONS):
        if named := object_at(schema, key):
            changed[key] = {name: _spelt_out(inner) for name, inner in named.items() if inner is not False}
    for key in (*UNIONS, "prefixItems", "items"):
        if isinstance(members := schema.get(key), list):
            changed[key] = list(map(_spelt_out, members))
        elif key in schema:
            changed[key] = _spelt_out(members)
    return changed


def _spelt_out(schema: Any) -> Any:
    return ANY_VALUE if isinstance(schema, bool) else schema


def with_listed_required(schema: Json) -> Json:
    """Before draft 4, a field said of itself that it is required. So this goes from the top down."""
    fields = object_at(schema, "properties")
    marked = [name for name in fields if object_at(fields, name).get("required") is True]
    if not isinstance(schema.get("required"), list):
        schema = without(schema, "required")
    if marked:
        schema = schema | {"required": list(dict.fromkeys([*schema.get("required", ()), *marked]))}
    return with_subschemas(schema, with_listed_required)


def with_items(schema: Json) -> Json:
    return schema | {"items": {}} if _may_be(schema, "array") and schema.get("items") is None else schema


def with_properties(schema: Json) -> Json:
    if not _may_be(schema, "object") or isinstance(schema.get("properties"), dict):
        return schema
    # With no word on other fields, a server that makes a grammar would now allow none.
    return {"additionalProperties": True} | schema | {"properties": {}}


def root_with_properties(root: Json) -> Json:
    """A tool that declares no fields takes none."""
    if root.get("type") == "object" and not isinstance(root.get("properties"), dict):
        root = root | {"properties": {}}
    return everywhere(with_properties)(root)


def without_empty_parameters(body: Json) -> Json:
    """Of a request's tools. One that takes nothing needs no schema."""

    def changed(definition: Json) -> Json:
        root = object_at(definition, "parameters")
        takes_something = any(root.get(key) for key in ("properties", "additionalProperties", "$ref", *UNIONS))
        return definition if takes_something else without(definition, "parameters")

    return with_each_definition(body, changed)


def _may_be(schema: Json, kind: str) -> bool:
    stated = schema.get("type")
    return kind in stated if isinstance(stated, list) else stated == kind


def with_evident_type(schema: Json) -> Json:
    if "type" in schema:
        return schema
    if "properties" in schema:
        return schema | {"type": "object"}
    if "items" in schema:
        return schema | {"type": "array"}
    options = [schema["const"]] if "const" in schema else schema.get("enum")
    kinds = {_TYPES.get(type(option)) for option in options} if isinstance(options, list) else set()
    if kinds == {"integer", "number"}:
        kinds = {"number"}
    return schema | {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else schema


def with_some_type(schema: Json) -> Json:
    schema = with_evident_type(schema)
    if any(key in schema for key in ("type", "$ref", *UNIONS)):
        return schema
    return {"items": {}} | schema | {"type": [*_TYPES.values(), "null"]}


def root_as_object(root: Json) -> Json:
    """Arguments are an object, whatever the schema leaves open."""
    if root.get("type") == "object":
        return root
    return {"properties": {}} | root | {"type": "object"}


def without_root_union(root: Json) -> Json:
    merged = as_one_object(root)
    return root if merged is root else everywhere(_without_reference_to_a_branch)(merged)


def _without_reference_to_a_branch(schema: Json) -> Json:
    if text_at(schema, "$ref").startswith(tuple(f"#/{union}/" for union in UNIONS)):
        return without(schema, "$ref")
    return schema
