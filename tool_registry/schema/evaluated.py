"""Which keys a schema has spoken for, as `unevaluatedProperties` needs to know.

jsonschema's own search matches patterns in Python's dialect, and with no time limit.
"""

from collections.abc import Iterator
from typing import Any

from tool_registry.budget import tick
from tool_registry.schema.bodies import Body
from tool_registry.schema.patterns import matches

_TAKE_THE_REST = ("additionalProperties", "unevaluatedProperties")


def unevaluated_keys(validator: Any, value: dict[str, Any], body: Body) -> list[str]:
    if "additionalProperties" in body:
        return []
    keys = [key for key in value if not declares(body, key)]
    for inner_validator, inner in _applied(validator, value, body):
        tick()
        if not isinstance(inner, dict):
            continue
        if not inner.keys().isdisjoint(_TAKE_THE_REST):
            return []
        still_open = set(unevaluated_keys(inner_validator, value, inner))
        keys = [key for key in keys if key in still_open]
    return keys


def declares(body: Body, key: str) -> bool:
    return key in body.get("properties", ()) or any(matches(each, key) for each in body.get("patternProperties", ()))


def accepts(validator: Any, value: Any, body: Any) -> bool:
    return next(validator.descend(value, body), None) is None


def _applied(validator: Any, value: dict[str, Any], body: Body) -> Iterator[tuple[Any, Any]]:
    """The schemas that also describe this value, each with a validator that can follow its references."""
    for keyword in body.keys() & {"$ref", "$dynamicRef"}:
        # jsonschema has no public way to follow a reference from where a validator stands.
        found = validator._resolver.lookup(body[keyword])
        yield validator.evolve(schema=found.contents, _resolver=found.resolver), found.contents
    for inner in _in_place(validator, value, body):
        yield validator, inner


def _in_place(validator: Any, value: dict[str, Any], body: Body) -> Iterator[Any]:
    yield from body.get("allOf", ())
    for keyword in ("anyOf", "oneOf"):
        yield from (branch for branch in body.get(keyword, ()) if accepts(validator, value, branch))
    yield from (inner for key, inner in body.get("dependentSchemas", {}).items() if key in value)
    if "if" not in body:
        return
    if accepts(validator, value, body["if"]):
        yield from (body["if"], body.get("then", True))
    else:
        yield body.get("else", True)
