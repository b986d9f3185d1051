"""The places where a request lists tools."""

from collections.abc import Callable

from proxy.dialects.envelope import Json, objects
from proxy.dialects.rewrites.histories import with_list

_Rewrite = Callable[[list[Json]], list[Json]]

_ADDING_ITEMS = ("additional_tools", "tool_search_output")


def tools_in(body: Json) -> list[Json]:
    adding = [item for item in objects(body.get("input")) if item.get("type") in _ADDING_ITEMS]
    return [tool for holder in (body, *adding) for tool in objects(holder.get("tools"))]


def with_tools(body: Json, rewrite: _Rewrite) -> Json:
    for key in ("tools", "functions"):
        body = with_list(body, key, rewrite)
    return with_list(body, "input", lambda items: [_with_added_tools(item, rewrite) for item in items])


def _with_added_tools(item: Json, rewrite: _Rewrite) -> Json:
    return with_list(item, "tools", rewrite) if item.get("type") in _ADDING_ITEMS else item
