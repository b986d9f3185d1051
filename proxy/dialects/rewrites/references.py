"""Writes out what a schema refers to, as far as that keeps it small."""

from typing import Any
from urllib.parse import unquote

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.rewrites.schemas import ANY_VALUE
from proxy.dialects.rewrites.shape import without
from proxy.dialects.rewrites.subschemas import DEFINITIONS, with_subschemas

# A few references can stand for an endless schema.
_GROWTH = 8
_DEEPEST = 12
_CONDITIONS = ("not", "if", "then", "else")
_SCALARS = ("string", "integer", "number", "boolean")
_OPEN: dict[str, Json] = {"object": {"type": "object"}, "array": {"type": "array", "items": ANY_VALUE}}


def written_out(root: Json) -> Json:
    """A reference to itself, to nothing, or past the limits leaves only the type of its target."""
    text = envelope.dumps(root)
    if b'"$ref"' not in text:
        return without(root, *DEFINITIONS)
    room = _GROWTH * len(text)

    def expanded(schema: Json, within: tuple[str, ...]) -> Json:
        nonlocal room
        # A discriminator names definitions, and a condition can't be loosened.
        schema = without(schema, *DEFINITIONS, "discriminator")
        if b'"$ref"' in envelope.dumps([schema.get("not"), schema.get("if")]):
            schema = without(schema, *_CONDITIONS)
        reference = text_at(schema, "$ref")
        if not reference:
            return with_subschemas(schema, lambda inner: expanded(inner, within))

        beside = with_subschemas(without(schema, "$ref"), lambda inner: expanded(inner, within))
        target = _target(root, reference)
        if reference not in within and len(within) < _DEEPEST and room > 0:
            room -= len(envelope.dumps(target))
            return _merged(expanded(target, (*within, reference)), beside)
        kind = text_at(target, "type")
        return _merged(_OPEN.get(kind) or ({"type": kind} if kind in _SCALARS else {}), beside)

    return expanded(root, ("#",))


def _merged(target: Json, beside: Json) -> Json:
    merged = target | beside
    if isinstance(target.get("properties"), dict) and isinstance(beside.get("properties"), dict):
        merged["properties"] = target["properties"] | beside["properties"]
    return merged or ANY_VALUE


def _target(root: Json, reference: str) -> Json:
    if reference != "#" and not reference.startswith("#/"):
        return {}
    found: Any = root
    for step in reference.split("/")[1:]:
        step = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(found, list) and step.isdecimal() and int(step) < len(found):
            found = found[int(step)]
        else:
            found = found.get(step) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}
