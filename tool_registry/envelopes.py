"""Takes a tool out of what vendors wrap it in, and drops the notes that people add to it."""

import json
from typing import Any

from tool_registry.errors import InvalidDocument
from tool_registry.schema.keywords import Validator

# OpenAI's and Bedrock's.
_TOOL_WRAPPERS = ("function", "toolSpec")
# Bedrock's and the Vercel AI SDK's.
_SCHEMA_WRAPPERS = ("json", "jsonSchema")
_ANNOTATIONS = frozenset(("title", "description", "default", "examples", "deprecated", "definitions", "nullable"))
_CONSTRAINTS = frozenset(Validator.VALIDATORS) | {"dependencies", "$recursiveRef"}


def unwrapped_tool(source: dict[str, Any]) -> dict[str, Any]:
    for wrapper in _TOOL_WRAPPERS:
        if isinstance(source.get(wrapper), dict):
            inner: dict[str, Any] = source[wrapper]
            return {key: value for key, value in source.items() if key != wrapper} | inner
    return source


def unwrapped_schema(schema: Any, place: str) -> Any:
    """Refuses an object that is no schema. A validator would pass over its keys, and accept any call."""
    if isinstance(schema, dict) and len(schema) == 1 and next(iter(schema)) in _SCHEMA_WRAPPERS:
        (inner,) = schema.values()
        schema = _parsed(inner, place)
        if not isinstance(schema, dict):
            raise InvalidDocument([(place, "wraps something that is not a JSON Schema")])
    if isinstance(schema, dict) and _CONSTRAINTS.isdisjoint(schema):
        for key in schema:
            if key not in _ANNOTATIONS and not str(key).startswith(("$", "x-")):
                reason = f"is not a JSON Schema: {key!r} is no keyword, and fields belong under `properties`"
                raise InvalidDocument([(place, reason)])
    return schema


def without_notes(fields: dict[str, Any]) -> dict[str, Any]:
    """Drops `x-` keys wherever an option may stand. Among the names of fields or values they are data."""
    tool: dict[str, Any] = _options(fields)
    if not isinstance(tool.get("policy"), dict):
        return tool
    policy = tool["policy"] = _options(tool["policy"])
    if isinstance(policy.get("fields"), dict):
        policy["fields"] = {name: _options(field) for name, field in policy["fields"].items()}
    for kind in ("rules", "limits", "checks"):
        if isinstance(policy.get(kind), list):
            policy[kind] = list(map(_options, policy[kind]))
    if "fallback" in policy:
        policy["fallback"] = _options(policy["fallback"])
    return tool


def _options(source: Any) -> Any:
    if not isinstance(source, dict):
        return source
    return {key: value for key, value in source.items() if not str(key).startswith("x-")}


def _parsed(schema: Any, place: str) -> Any:
    """Bedrock's streaming API takes the schema as a string."""
    if not isinstance(schema, str):
        return schema
    try:
        return json.loads(schema)
    except (ValueError, RecursionError):
        raise InvalidDocument([(place, "holds a string that is not JSON")]) from None
