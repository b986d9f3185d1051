"""Turns a correction that retries agree on into a change of the tool's document."""

import json
from typing import Any

from proxy.journal.corrections import Mistake
from tool_registry.schema.document import Schema
from tool_registry.schema.positions import SchemaPosition
from tool_registry.soundness import positions_at
from tool_registry.tool import Tool

Json = dict[str, Any]


def field_of(mistake: Mistake, correction: str) -> str:
    if mistake.kind == "key-alias":
        return f"{mistake.field}.{correction}".removeprefix(".")
    return mistake.field


def change_for(mistake: Mistake, correction: str, tool: Tool) -> Json:
    """The part of the document to merge in."""
    field = field_of(mistake, correction)
    steps = tuple(field.split("."))
    change: Json = {}
    if tool.parameters is not None and not positions_at(SchemaPosition.root(Schema(tool.parameters)), steps):
        # Declared with no constraint: the request's schema goes on deciding what the field takes.
        change["parameters"] = _declaring(steps)
    if mistake.kind == "value-alias":
        option: Json = {"value_aliases": {mistake.wrote: json.loads(correction)}}
    else:
        known = tool.policy.fields[field].key_aliases if field in tool.policy.fields else []
        option = {"key_aliases": list(dict.fromkeys([*known, mistake.wrote]))}
    return change | {"policy": {"fields": {field: option}}}


def _declaring(steps: tuple[str, ...]) -> Json:
    if not steps:
        return {}
    if steps[0] == "*":
        return {"items": _declaring(steps[1:])}
    return {"properties": {steps[0]: _declaring(steps[1:])}}
