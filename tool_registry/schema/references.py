"""Finds what a reference points to, in the schema as its author wrote it."""

import graphlib
from typing import Any
from urllib.parse import unquote

from referencing.exceptions import Unresolvable

from tool_registry.budget import tick
from tool_registry.schema.bodies import Body, Subschema, Subschemas

RECURSIVE_ANCHOR = "recursive-anchor"
_MOVED = "x-moved"
_LOOKUP_ERRORS = (Unresolvable, ValueError, TypeError, AttributeError)


def upgrade_recursive_reference(body: Body, resolver: Any, root: Body) -> None:
    """Draft 2019-09's `$recursiveRef`. It is a plain `$ref` unless an outer resource may take the anchor over."""
    if body.pop("$recursiveRef", None) != "#":
        return
    resource = _looked_up(resolver, "#")
    if resource and resource.contents is not root and resource.contents.get("$dynamicAnchor") == RECURSIVE_ANCHOR:
        body.setdefault("$dynamicRef", f"#{RECURSIVE_ANCHOR}")
    else:
        body.setdefault("$dynamicRef" if "$ref" in body else "$ref", "#")


def resolve(reference: str, resolver: Any, known: Subschemas) -> tuple[str, Any]:
    """A spelling by which the validator finds the target, and what it finds by it, or None."""
    found = _looked_up(resolver, reference)
    address, _, fragment = reference.partition("#")
    resource = _looked_up(resolver, f"{address}#") if fragment.startswith("/") else None
    if resource is None or known.of(resource.contents) is None:
        return reference, found
    target = _as_written(resource.contents, fragment, known)
    if not isinstance(target, dict | bool) or (found and found.contents is target):
        return reference, found
    # Tidying has moved the target, or taken it out, so it gets a second address.
    moved = resource.contents.setdefault(_MOVED, [])
    if not isinstance(moved, list):
        return reference, None
    moved.append(target)
    spelling = f"{address}#/{_MOVED}/{len(moved) - 1}"
    return spelling, _looked_up(resolver, spelling)


def in_a_loop(known: Subschemas) -> list[Subschema]:
    """The subschemas whose `$ref`s make up one loop that never steps into the value, if there is such a loop."""
    graph = {}
    for subschema in known:
        tick()
        graph[subschema] = known.inside(subschema, same_value=True)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        loop = set(error.args[1])
        return [subschema for subschema in graph if subschema in loop and known.of(subschema.target) in loop]
    return []


def _looked_up(resolver: Any, reference: str) -> Any:
    try:
        found = resolver.lookup(reference)
    except _LOOKUP_ERRORS:
        return None
    return found if isinstance(found.contents, dict | bool) else None


def _as_written(value: Any, pointer: str, known: Subschemas) -> Any:
    for escaped in unquote(pointer).split("/")[1:]:
        step = escaped.replace("~1", "/").replace("~0", "~")
        if subschema := known.of(value):
            value = subschema.written
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            return None
    return value
