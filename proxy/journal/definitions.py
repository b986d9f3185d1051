"""Tells which versions of a tool treat one field alike, so that its faults can be counted across them."""

import json
from collections.abc import Mapping
from typing import Any

from tool_registry.tool import Tool


def versions_alike(name: str, present: Tool, versions: Mapping[int, Tool]) -> list[int]:
    """`name` is a dotted field."""
    now = _definition(name, present)
    return sorted(version for version, tool in versions.items() if _definition(name, tool) == now)


def _definition(name: str, tool: Tool) -> str:
    """All that the tool says of the field, or of the one that holds it, as JSON."""
    top, key = name.partition(".")[0], name.rpartition(".")[2]
    policy = tool.document().get("policy", {})
    options = {
        field: option
        for field, option in policy.get("fields", {}).items()
        if field == name or name.startswith(f"{field}.") or key in option.get("key_aliases", ())
    }
    rules = [rule for rule in policy.get("rules", []) if rule.get("field", name) == name and top in rule["check"]]
    return json.dumps([_schema_of(name, tool.parameters or {}), options, rules], sort_keys=True)


def _schema_of(name: str, schema: Any) -> Any:
    """A reference is not followed: a definition that several fields share counts for each."""
    shared = [schema.get(keyword) for keyword in ("$defs", "definitions")]
    for step in name.split("."):
        if not isinstance(schema, dict):
            return None
        if "$ref" in schema:
            return [schema, shared]
        holder, schema = schema, schema.get("items") if step == "*" else schema.get("properties", {}).get(step)
    is_required = _requires(holder, step)
    if "$ref" in json.dumps(schema):
        return [schema, is_required, shared]
    return [schema or None, is_required] if schema or is_required else None


def _requires(schema: dict[str, Any], key: str) -> bool:
    required = schema.get("required")
    return isinstance(required, list) and key in required
