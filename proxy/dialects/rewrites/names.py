"""Gives tools and past calls names that a server takes."""

import hashlib
import re
from collections.abc import Callable, Container

from proxy.core.model.names import Aliases
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.rewrites.shape import Change, Shape, with_object
from proxy.dialects.rewrites.tool_lists import (
    definition_of,
    tools_in,
    with_chosen,
    with_definition,
    with_each_definition,
)

LONGEST_NAME = 64
NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
# OpenAI's rule, and Gemini's for the first character.
_ALLOWED = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")


def past_names(shape: Shape, body: Json) -> Json:
    """Of calls to tools that are not offered. Such a name is most often one that the model got wrong."""
    offered = {name for _, name in _offered(body)} | {text_at(definition_of(tool), "name") for tool in tools_in(body)}
    return _with_past_names(shape, body, lambda name: name if name in offered else _fitted(name, offered))


def tool_names(shape: Shape, body: Json) -> Json:
    new_names = {name: alias for (_, alias), (_, name) in aliases(body).items()}

    def rename(name: str) -> str:
        return new_names.get(name, name)

    def renamed_tool(definition: Json) -> Json:
        """What the new name has lost may be all that tells this tool from another."""
        name = text_at(definition, "name")
        if name not in new_names:
            return definition
        about = f"{text_at(definition, 'description')}\n\nThis tool stands for: {name}".lstrip()
        return definition | {"name": new_names[name], "description": about}

    body = with_each_definition(body, renamed_tool)
    body = with_chosen(body, _renaming(rename))
    return _with_past_names(shape, body, rename)


def aliases(body: Json) -> Aliases:
    offered = _offered(body)
    taken = {name for _, name in offered}
    odd = [(namespace, name) for namespace, name in offered if name and not _ALLOWED.fullmatch(name)]
    return {(namespace, _fitted(name, taken)): (namespace, name) for namespace, name in odd}


def _offered(body: Json) -> list[tuple[str, str]]:
    offered = []
    for tool in tools_in(body):
        if tool.get("type") == "namespace":
            offered += [(text_at(tool, "name"), text_at(member, "name")) for member in objects(tool.get("tools"))]
        # A provider's own tool, such as Kimi's `$web_search`, goes by its name.
        elif tool.get("type") in ("function", "custom", None):
            offered.append(("", text_at(definition_of(tool), "name")))
    return offered


def _fitted(name: str, taken: Container[str]) -> str:
    """It keeps the end, which says most in an MCP tool's name. The hash keeps it apart from its like."""
    if _ALLOWED.fullmatch(name):
        return name
    end = NOT_IN_A_NAME.sub("_", name[-(LONGEST_NAME - 10) :])
    stem = end if _ALLOWED.fullmatch(end) else f"_{end}"
    while True:
        name = hashlib.sha256(ascii(name).encode()).hexdigest()
        if (alias := f"{stem}_{name[:8]}") not in taken:
            return alias


def _renaming(rename: Callable[[str], str]) -> Change:
    def change(named: Json) -> Json:
        return named | {"name": rename(named["name"])} if isinstance(named.get("name"), str) else named

    return lambda holder: with_definition(holder, change)


def _with_past_names(shape: Shape, body: Json, rename: Callable[[str], str]) -> Json:
    renaming = _renaming(rename)

    def change(entry: Json) -> Json:
        # A result may repeat its tool's name, and the oldest form of a call has a field of its own.
        entry = shape.with_results(shape.with_calls(entry, renaming), renaming)
        entry = with_object(entry, ("function_call",), renaming)
        return renaming(entry) if entry.get("role") == "function" else entry

    return shape.with_entries(body, change)
