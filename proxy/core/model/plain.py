"""A quick test for the commonest call: a valid one, under a schema of simple keywords, with no undeclared key.

Such a value needs neither a walk nor the validator. False says nothing: the long way then decides.
"""

from collections.abc import Callable
from typing import Any

from tool_registry.budget import tick
from tool_registry.values import has_type

_WITHOUT_EFFECT = frozenset(("description", "title", "examples", "default", "$schema", "additionalProperties"))


def is_plainly_right(value: Any, body: Any) -> bool:
    if not isinstance(body, dict) or not _is_described(value, body):
        return False
    for keyword, wanted in body.items():
        if keyword in _WITHOUT_EFFECT:
            continue
        test = _TESTS.get(keyword)
        if test is None or not test(value, wanted):
            return False
    return True


def _is_described(value: Any, body: dict[str, Any]) -> bool:
    """Whether the tests will reach all of the value. `undefined` may hide in any part that they don't."""
    if isinstance(value, dict):
        return "properties" in body
    if isinstance(value, list):
        return "items" in body
    return "type" in body or "enum" in body


def _properties(value: Any, fields: dict[str, Any]) -> bool:
    tick()
    return isinstance(value, dict) and all(map(is_plainly_right, value.values(), map(fields.get, value)))


def _items(value: Any, body: Any) -> bool:
    if not isinstance(value, list):
        return False
    for item in value:
        tick()
        if not is_plainly_right(item, body):
            return False
    return True


_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "type": has_type,
    "enum": lambda value, options: isinstance(value, str) and value in options,
    "minimum": lambda value, least: type(value) is int and value >= least,
    "maximum": lambda value, most: type(value) is int and value <= most,
    "required": lambda value, names: isinstance(value, dict) and all(map(value.__contains__, names)),
    "properties": _properties,
    "items": _items,
}
