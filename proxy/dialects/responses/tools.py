"""The tools of a Responses request: those that it lists, and those that its history has added."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from proxy.core.model.prompt import OfferedTool, OfferedTools
from proxy.core.model.reply import Reply
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.offers import custom_offer, definitions, function_offer, name_in, remembered

_ADDING_ITEMS = ("additional_tools", "tool_search_output", "configuration_update")
_ADDING_MARKS = tuple(f'"{kind}"'.encode() for kind in _ADDING_ITEMS)

# A provider does not say which tools a stored history has added. So all that can be known is that a response
# which passed through here has none. To forget one costs only the re-prompt for an unknown tool.
_without_added_tools: OrderedDict[int, None] = OrderedDict()
_MAX_REMEMBERED = 20_000


@remembered
def listed_in(tools: Raw) -> OfferedTools:
    searches = any(name_in(tool, "type") == "tool_search" for tool in definitions(tools))
    return OfferedTools(_read_tools(tools), has_search=searches)


def _read_tools(tools: Raw, namespace: str = "") -> Iterator[OfferedTool]:
    for tool in definitions(tools):
        kind = name_in(tool, "type")
        if kind == "function":
            yield function_offer(tool, "parameters", namespace)
        elif kind == "namespace" and "tools" in tool and not namespace:
            yield from _read_tools(tool["tools"], name_in(tool))
        elif kind == "custom":
            yield custom_offer(tool, namespace)


def may_add_tools(items: bytes) -> bool:
    """A look at the bytes, which spares reading a long history."""
    return any(mark in items for mark in _ADDING_MARKS)


def added_by(items: Any) -> list[Any]:
    return [tool for item in objects(items) for tool in _added_by_item(item)]


def _added_by_item(item: Json) -> list[Any]:
    kind = item.get("type")
    if kind not in _ADDING_ITEMS:
        return []
    if kind != "configuration_update":
        return objects(item.get("tools"))
    update = object_at(item, "tools")
    entries = objects(update.get("add") or update.get("replace"))
    return [entry["definition"] for entry in entries if "definition" in entry]


def has_no_added_tools(response_id: str) -> bool:
    return hash(response_id) in _without_added_tools


def remember_responses(replies: list[Reply], *, may_have_added_tools: bool) -> None:
    for reply in replies:
        response = reply.wire or {}
        key = hash(text_at(response, "id"))
        if may_have_added_tools or added_by(response.get("output")):
            _without_added_tools.pop(key, None)
        else:
            _without_added_tools[key] = None
        if len(_without_added_tools) > _MAX_REMEMBERED:
            _without_added_tools.popitem(last=False)
