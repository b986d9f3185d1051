"""Ollama's Python SDK makes a schema from a function, and loses some of what the function takes."""

from proxy.dialects import envelope
from proxy.dialects.envelope import object_at, text_at

_CLASSES = "(classes)"
_MAX_CLASSES = 50


def as_meant(source: bytes) -> bytes:
    """It keeps only a type and a description of each parameter. Any other schema is left as it is."""
    schema = envelope.loads(source)
    fields = object_at(schema, "properties")
    if not fields or not all(map(_is_of_the_sdk, fields.values())) or not isinstance(schema.get("required"), list):
        return source

    # It calls a parameter of a class a string, and leaves the class in `$defs`.
    classes = object_at(schema, "$defs")
    written = envelope.dumps(classes) if len(classes) <= _MAX_CLASSES else b""
    references = [f"#/$defs/{name}" for name in classes] if written else []
    # One that no other class refers to must be a parameter's.
    lost = [
        {"$ref": reference}
        for reference, own in zip(references, classes.values(), strict=False)
        if written.count(envelope.dumps(reference)) == envelope.dumps(own).count(envelope.dumps(reference))
    ]
    if lost:
        classes[_CLASSES] = {"anyOf": lost}
    required = set(map(str, schema["required"]))
    for name, field in fields.items():
        # It writes `Optional` as not required, though the function may have no default.
        if name not in required:
            field["type"] += ", null"
        if lost and "string" in field["type"]:
            field["anyOf"] = [{"type": field.pop("type")}, {"$ref": f"#/$defs/{_CLASSES}"}]
    return envelope.dumps(schema)


def _is_of_the_sdk(field: object) -> bool:
    return isinstance(field, dict) and field.keys() == {"type", "description"} and bool(text_at(field, "type"))
