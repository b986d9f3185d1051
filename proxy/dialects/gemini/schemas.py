"""A schema is plain JSON Schema under one name, and Google's subset of OpenAPI under another."""

from typing import Any

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.gemini.spelling import field, snake

# Upper-case types, `nullable`, and numbers in quotes are read wherever a schema comes from.
_BOUNDS = [end + what for end in ("min", "max") for what in ("Items", "Length", "Properties")]
_KEYWORDS = {snake(name): name for name in (*_BOUNDS, "anyOf", "additionalProperties")} | {
    "defs": "$defs",
    "ref": "$ref",
}


def schema_in(holder: dict[str, Raw], name: str) -> Raw:
    """`name` is that of the subset: `parameters` or `responseSchema`."""
    plain_name = f"{name.removesuffix('Schema')}JsonSchema"
    for plain in (field(holder, plain_name), field(holder, f"_{plain_name}")):
        if plain and bytes(plain) != b"null":
            return Raw(plain)
    return Raw(envelope.dumps(_from_subset(envelope.loads(field(holder, name) or b"null"))))


def _from_subset(source: Any) -> Any:
    if isinstance(source, list):
        return list(map(_from_subset, source))
    if not isinstance(source, dict):
        return source
    schema = {}
    for key, value in source.items():
        keyword = _KEYWORDS.get(key, key)
        if keyword in ("properties", "$defs") and isinstance(value, dict):
            value = {name: _from_subset(member) for name, member in value.items()}
        elif keyword in ("items", "anyOf", "additionalProperties"):
            value = _from_subset(value)
        elif keyword == "$ref" and isinstance(value, str):
            value = value.replace("#/defs/", "#/$defs/")
        schema[keyword] = value
    return schema
