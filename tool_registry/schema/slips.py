"""Schemas that can be read, but that refuse the very calls their author had in mind."""

from typing import Any

from tool_registry.schema.bodies import OVERLAPPING, REFERENCES, SAME_VALUE, Body, Subschema, Subschemas
from tool_registry.schema.evaluated import declares


def forgive(subschema: Subschema, *, list_enums: bool) -> bool:
    """Changes a tidy body in place, and says whether it did."""
    body = subschema.body
    return any([_drop_empty_enum(body), list_enums and _move_enum_to_items(body), _admit_required_names(subschema)])


def allow_whole_numbers(subschema: Subschema, known: Subschemas) -> None:
    """Every integer is a number too, so a `oneOf` of the two would take fractions only."""
    types = [_stated_types(branch, known) for branch in subschema.body.get("oneOf", ())]
    if not any("number" in names for names in types):
        return
    if integers := [index for index, names in enumerate(types) if "integer" in names and "number" not in names]:
        subschema.body[OVERLAPPING] = integers


def _stated_types(body: Any, known: Subschemas) -> list[str]:
    while subschema := known.of(body):
        if "type" in body:
            return list(body["type"])
        body = subschema.target
    return []


def _drop_empty_enum(body: Body) -> bool:
    """A list of options that was generated from nothing. With nothing beside it, it is a way to write `false`."""
    if body.get("enum") != [] or len(body) == 1:
        return False
    del body["enum"]
    return True


def _move_enum_to_items(body: Body) -> bool:
    options = body.get("enum")
    if "array" not in body.get("type", ()) or not options or any(isinstance(option, list) for option in options):
        return False
    del body["enum"]
    items = body.get("items", True)
    if items is not False:
        body["items"] = {"enum": options} if items is True else {"enum": options, **items}
    if set(body["type"]) - {"array", "null"}:
        body["allOf"] = [*body.get("allOf", ()), {"anyOf": [{"enum": options}, {"type": ["array", "null"]}]}]
    return True


def _admit_required_names(subschema: Subschema) -> bool:
    """A closed object requires a name that it forbids. Either may be the slip, so the name becomes optional."""
    body = subschema.body
    if not _is_closed(body) or subschema.lost & {"properties", "patternProperties"}:
        return False
    forbidden = {name: True for name in body.get("required", ()) if not declares(body, name)}
    if not forbidden:
        return False
    body["properties"] = body.get("properties", {}) | forbidden
    body["required"] = [name for name in body["required"] if name not in forbidden]
    return True


def _is_closed(body: Body) -> bool:
    if "additionalProperties" in body:
        return body["additionalProperties"] is False
    return body.get("unevaluatedProperties") is False and body.keys().isdisjoint((*SAME_VALUE, *REFERENCES))
