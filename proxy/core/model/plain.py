"""A quick test for the commonest call: a valid one, under a schema of simple keywords, with no undeclared key.

Such a value needs neither a walk nor the validator. False says nothing: the long way then decides.
"""

import math
from collections.abc import Callable
from typing import Any

from tool_registry.budget import tick
from tool_registry.values import Number

Test = Callable[[Any], bool]

_NOTES = frozenset(("description", "title", "examples", "default", "$schema"))
_UNDERSTOOD = _NOTES | {"type", "enum", "minimum", "maximum", "minLength", "maxLength"}
_UNDERSTOOD |= {"items", "properties", "required", "additionalProperties"}
_CLASSES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, Number),
    "boolean": (bool,),
    "null": (type(None),),
}


def plain_test(body: Any) -> Test:
    """For one schema, in the form that `Schema` gives it."""
    tick()
    if not isinstance(body, dict):
        return _never
    # How Pydantic writes a field that may be None.
    if body.keys() - _NOTES == {"anyOf"} and body["anyOf"][1:] == [{"type": ["null"]}]:
        unless_null = plain_test(body["anyOf"][0])
        return lambda value: value is None or unless_null(value)
    if not body.keys() <= _UNDERSTOOD:
        return _never

    # Only what the tests reach all of is taken, since `undefined` may hide in any other part.
    types = body.get("type")
    classes = {kind for name in types or () for kind in _CLASSES.get(name, ())}
    if "properties" in body and (types is None or "object" in types):
        classes.add(dict)
    if "items" in body and (types is None or "array" in types):
        classes.add(list)
    options = None
    if "enum" in body:
        options = {option for option in body["enum"] if isinstance(option, str)}
        classes = {str} if types is None else classes & {str}
    least, most = body.get("minimum", -math.inf), body.get("maximum", math.inf)
    shortest, longest = body.get("minLength", 0), body.get("maxLength", math.inf)
    required, takes_item = set(body.get("required", ())), plain_test(body.get("items"))
    fields = {name: plain_test(field) for name, field in body.get("properties", {}).items()}

    def takes(value: Any) -> bool:
        kind = type(value)
        if kind not in classes:
            return False
        if kind is str:
            return bool(shortest <= len(value) <= longest) and (options is None or value in options)
        if kind is dict:
            for key, member in value.items():
                if key not in fields or not fields[key](member):
                    return False
            return bool(value.keys() >= required)
        if kind is list:
            for item in value:
                tick()
                if not takes_item(item):
                    return False
            return True
        return kind is bool or value is None or bool(least <= value <= most)

    return takes


def _never(value: Any) -> bool:
    return False
