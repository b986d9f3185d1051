"""The repair code, with no server around it."""

import json

from proxy.repair.check import check
from proxy.repair.contract import ToolSpec
from proxy.repair.leaks.copies import any_is_copied
from proxy.repair.leaks.recovery import recover
from proxy.repair.leaks.scanner import Scanner
from proxy.repair.names import Names


def verdict_on(arguments, schema, untyped=frozenset()):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return check(text, ToolSpec("f", json.dumps(schema).encode()), untyped)


def holding(field, required=True, **more):
    """An object's schema with the one field `v`."""
    return {"type": "object", "properties": {"v": field}, "required": ["v"] * required, **more}


NAMES = Names([("", "get_weather"), ("", "get_time")])


def leak_in(text):
    return recover(text, NAMES, True)


def released_from(pieces):
    scanner = Scanner(NAMES, bare=True)
    for piece in pieces:
        scanner.feed(piece)
    return "".join(pieces)[: scanner.released]


def is_copied(leak, texts):
    return any_is_copied(leak.marks, texts)
