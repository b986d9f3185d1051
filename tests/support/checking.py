"""The repair code, with no server around it."""

import json

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from proxy.core.model.names import Names
from proxy.core.read.leaks.copies import count_copied
from proxy.core.read.leaks.recovery import recover
from proxy.core.read.leaks.scanner import Scanner


def verdict_on(arguments, schema, untyped=frozenset()):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return check(text, ToolSpec("f", json.dumps(schema).encode()), untyped)


def holding(field, required=True, **more):
    """An object's schema with the one field `v`."""
    return {"type": "object", "properties": {"v": field}, "required": ["v"] * required, **more}


def names_with(**fields):
    """Offered tools, each with the names of its fields."""
    schemas = {("", name): {"properties": dict.fromkeys(keys.split(), True)} for name, keys in fields.items()}
    return Names(schemas, {tool: json.dumps(schema).encode() for tool, schema in schemas.items()})


NAMES = names_with(get_weather="city days", get_time="zone", search="query", summary="text", think="thought")


def leak_in(text):
    return recover(text, NAMES, True)


def released_from(pieces):
    scanner = Scanner(NAMES, bare=True)
    for piece in pieces:
        scanner.feed(piece)
    return "".join(pieces)[: scanner.released]


def is_copied(leak, texts):
    return count_copied(leak.marks, texts) > 0
