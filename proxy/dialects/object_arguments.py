"""For the APIs in which a call's arguments are an object, and not a text."""

import json

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.envelope import Json


def read_arguments(raw: Raw) -> str:
    """From their own bytes, for their numbers' spelling and their repeated keys."""
    value = envelope.loads(raw)
    if not isinstance(value, dict):
        return envelope.arguments_text(value)
    # A nested value may become a file's text, and its spacing here is the server's and not the model's.
    is_nested = any(isinstance(member, dict | list) for member in value.values())
    return (envelope.compact(raw) if is_nested else bytes(raw)).decode()


def write_arguments(arguments: str) -> Raw | Json:
    if not arguments:
        return {}
    raw = arguments.encode(errors="backslashreplace")
    try:
        envelope.fields(raw)
        json.loads(arguments, parse_constant=int)
    except (ValueError, RecursionError):
        # Only `passthrough` gets here. They have to be an object, and `{}` might pass for a good call.
        return {"INVALID_JSON": arguments}
    return Raw(raw)
