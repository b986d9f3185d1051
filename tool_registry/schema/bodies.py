"""The objects that a schema is made of, and what is known of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tool_registry.values import Path

Body = dict[str, Any]

ONE_SCHEMA = (
    *("items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
    *("not", "if", "then", "else", "contentSchema"),
)
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# Keywords of our own, which reading adds to a body.
UNREADABLE = "x-unreadable"
"""The body stands in for something that was no schema."""
OVERLAPPING = "x-overlapping"
"""The indexes of the `oneOf` branches that may match beside another."""


def subschemas(body: Body) -> Iterator[tuple[Path, Any]]:
    for keyword, value in body.items():
        if keyword in ONE_SCHEMA:
            yield (keyword,), value
        elif keyword in SCHEMA_LISTS:
            yield from (((keyword, index), item) for index, item in enumerate(value))
        elif keyword in SCHEMA_MAPS:
            yield from (((keyword, name), item) for name, item in value.items())


@dataclass(eq=False, slots=True)
class Subschema:
    path: Path
    body: Body
    written: Body
    """The keywords as they stood before tidying, which is what a `$ref` points through."""
    is_old_draft: bool = False
    resolver: Any = None
    target: Any = True
    """What `$ref` points to."""
    lost: set[str] = field(default_factory=set)
    """The keywords that could not be read, in whole or in part."""
    is_loosened: bool = False
    """It takes values that, as written, it might not."""


class Subschemas:
    """Finds a body's record. The validator needs bodies to be plain dicts, so they are told apart by identity."""

    def __init__(self) -> None:
        self._by_identity: dict[int, Subschema] = {}

    def __iter__(self) -> Iterator[Subschema]:
        return iter(list(self._by_identity.values()))

    def add(self, subschema: Subschema) -> None:
        self._by_identity[id(subschema.body)] = subschema

    def of(self, body: Any) -> Subschema | None:
        """None for `true` and `false`."""
        return self._by_identity.get(id(body))

    def inside(self, outer: Subschema, *, same_value: bool = False) -> list[Subschema]:
        """Those that `outer` holds or refers to. With `same_value`, only those that apply to its own value."""
        held = [body for path, body in subschemas(outer.body) if path[0] in SAME_VALUE or not same_value]
        return [inner for inner in map(self.of, (outer.target, *held)) if inner]
