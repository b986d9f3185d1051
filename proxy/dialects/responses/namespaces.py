"""Takes the tools of a Responses request out of their namespaces."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from proxy.core.model.names import Aliases
from proxy.core.model.prompt import OfferedTool, OfferedTools
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.rewrites.names import LONGEST_NAME, NOT_IN_A_NAME
from proxy.dialects.rewrites.shape import with_list
from proxy.dialects.rewrites.tool_lists import tools_in, with_tools
from proxy.dialects.tool_choice import read_tool_choice

CALLS = ("function_call", "custom_tool_call")
_LONGEST_REPEATED = 500


class _FlatNames:
    """They depend on the tools alone, and not on their order, so that they are the same on every turn."""

    def __init__(self, body: Json) -> None:
        self.tools = {(namespace, text_at(tool, "name")): tool for namespace, tool in _members(tools_in(body))}
        self._uses = Counter(_joined(*key) for key in self.tools)

    def of(self, namespace: str, name: str) -> str:
        if not namespace:
            return name
        joined = _joined(namespace, name)
        own_uses = 1 if (namespace, name) in self.tools else 0
        if self._uses[joined] == own_uses and len(joined) <= LONGEST_NAME:
            return joined
        digest = hashlib.sha256(ascii((namespace, name)).encode()).hexdigest()[:8]
        return f"{joined[-(LONGEST_NAME - 9) :]}_{digest}"


def _joined(namespace: str, name: str) -> str:
    if not namespace:
        return name
    return NOT_IN_A_NAME.sub("_", f"{namespace.removesuffix('__')}__{name}")


def _members(tools: list[Json]) -> Iterator[tuple[str, Json]]:
    """Each tool with the name of its namespace, whose description it takes on."""
    for tool in tools:
        if tool.get("type") != "namespace":
            yield "", tool
            continue
        about = text_at(tool, "description")
        for member in objects(tool.get("tools")):
            if about:
                member = member | {"description": f"{about}\n\n{text_at(member, 'description')}".rstrip()}
            yield text_at(tool, "name"), member
            # Said with each tool, a long one would swamp the prompt.
            if len(about) > _LONGEST_REPEATED:
                about = ""


def flattened(body: Json) -> Json:
    names = _FlatNames(body)
    body = with_tools(body, lambda tools: [_flat_tool(namespace, tool, names) for namespace, tool in _members(tools)])
    body = with_list(body, "input", lambda items: [_flat_item(item, names) for item in items])
    if choice := object_at(body, "tool_choice"):
        return body | {"tool_choice": _flat_choice(choice, names)}
    return body


def _flat_tool(namespace: str, tool: Json, names: _FlatNames) -> Json:
    return tool | {"name": names.of(namespace, text_at(tool, "name"))} if namespace else tool


def _flat_item(item: Json, names: _FlatNames) -> Json:
    namespace, name = text_at(item, "namespace"), text_at(item, "name")
    if not namespace or text_at(item, "type").removesuffix("_output") not in CALLS:
        return item
    # OpenAI gives a deferred or added tool its own name for a namespace, and wants that back.
    if namespace == name and (namespace, name) not in names.tools:
        return item
    return {key: value for key, value in item.items() if key != "namespace"} | {"name": names.of(namespace, name)}


def _flat_choice(choice: Json, names: _FlatNames) -> Any:
    offers = OfferedTools(OfferedTool(name, None, namespace) for namespace, name in names.tools if name)
    wanted = read_tool_choice(choice).chosen
    chosen = [key for key, tool in offers.by_name.items() if any(entry.covers(tool, offers) for entry in wanted)]
    if not any(namespace for namespace, _ in chosen):
        return choice

    entries = [{"type": names.tools[key].get("type"), "name": names.of(*key)} for key in chosen]
    if choice.get("type") == "allowed_tools":
        built_in = [entry for entry in objects(choice.get("tools")) if "name" not in entry]
        return choice | {"tools": entries + built_in}
    # There is no flat way to ask for one of a namespace's tools. The check still holds the call to them.
    return entries[0] if len(entries) == 1 else "required"


def aliases(body: Json) -> Aliases:
    names = _FlatNames(body)
    return {("", names.of(namespace, name)): (namespace, name) for namespace, name in names.tools if namespace}
