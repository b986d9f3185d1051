"""Finds the line and column of a dotted place in the text of a tool."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from proxy.config.documents import without_json_extras
from tool_registry.forms import SCHEMA_KEYS

_MAX_CHARACTERS = 256 * 1024
_STATED = re.compile(r"line (\d+), column (\d+)")
# Vendors put a tool, or its schema, under these keys. A place leaves them out.
_WRAPPERS = ("function", "toolSpec", "json", "jsonSchema")
_NOWHERE = {"line": None, "column": None}


class Places:
    def __init__(self, text: str) -> None:
        self._root = _outline(text.removeprefix("\ufeff"))

    def of(self, place: str) -> dict[str, Any]:
        """Counted from 1. For a place that the text lacks, those of the nearest that holds it."""
        if stated := _STATED.fullmatch(place):
            return {"line": int(stated[1]), "column": int(stated[2])}
        if self._root is None:
            return _NOWHERE
        node, mark = self._root, self._root.start_mark
        while place and (step := _step(node, place)):
            label, node, place = step
            mark = label.start_mark
        return {"line": mark.line + 1, "column": mark.column + 1}

    def of_argument(self, pointer: str) -> dict[str, Any]:
        """Where the schema declares an argument such as `/labels/*`."""
        keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/") if key]
        return self.of(".".join(["parameters", *("items" if key == "*" else f"properties.{key}" for key in keys)]))

    def located(self, problems: list[tuple[str, str]]) -> list[dict[str, Any]]:
        return [{"place": place, "message": message, **self.of(place)} for place, message in problems[:100]]


def _outline(text: str) -> Node | None:
    if len(text) > _MAX_CHARACTERS:
        return None
    if re.match(r'\s*(?://|/\*|\{\s*["/])', text):
        # Once its tabs and comments are blanks, JSON is YAML.
        text = without_json_extras(text).replace("\t", " ")
    try:
        with warnings.catch_warnings(action="ignore"):
            root: Node | None = YAML(typ="safe", pure=True).compose(text)
    except (YAMLError, RecursionError):
        return None
    return root


def _step(node: Node, place: str) -> tuple[Node, Node, str] | None:
    """The key that the place begins with, its value, and the rest of the place. A key may hold dots."""
    members = sorted(_members(node), key=lambda member: -len(member[0]))
    for name, label, value in members:
        if f"{place}.".startswith(f"{name}."):
            return label, value, place[len(name) + 1 :]
    first, _, rest = place.partition(".")
    for name, label, value in members:
        if first == "parameters" and name in SCHEMA_KEYS:
            return label, value, rest
        # Only ever forwards, since an alias can hold itself.
        if name in _WRAPPERS and value.start_mark.index > node.start_mark.index:
            return label, value, place
    return None


def _members(node: Node) -> Iterator[tuple[str, Node, Node]]:
    if isinstance(node, MappingNode):
        yield from ((key.value, key, value) for key, value in node.value if isinstance(key.value, str))
    elif isinstance(node, SequenceNode):
        yield from ((str(index), item, item) for index, item in enumerate(node.value))
