"""The places where a request lists tools."""

from collections.abc import Callable

from proxy.dialects.envelope import Json, objects
from proxy.dialects.rewrites.shape import Change, with_each, with_list

_Rewrite = Callable[[list[Json]], list[Json]]

_ADDING_ITEMS = ("additional_tools", "tool_search_output")


def tools_in(body: Json) -> list[Json]:
    adding = [item for item in objects(body.get("input")) if item.get("type") in _ADDING_ITEMS]
    listed = [tool for holder in (body, *adding) for tool in objects(holder.get("tools"))]
    return listed + objects(body.get("functions"))


def with_tools(body: Json, rewrite: _Rewrite) -> Json:
    for key in ("tools", "functions"):
        body = with_list(body, key, rewrite)
    return with_each(body, "input", lambda item: _with_added_tools(item, rewrite))


def _with_added_tools(item: Json, rewrite: _Rewrite) -> Json:
    return with_list(item, "tools", rewrite) if item.get("type") in _ADDING_ITEMS else item


def with_each_tool(body: Json, change: Change) -> Json:
    """Also those within a namespace."""

    def changed(tool: Json) -> Json:
        return with_each(tool, "tools", change) if tool.get("type") == "namespace" else change(tool)

    return with_tools(body, lambda tools: list(map(changed, tools)))


def definition_of(holder: Json) -> Json:
    """What has the name, in a tool, a call or a choice. Chat Completions nests it under the tool's kind."""
    for kind in ("function", "custom"):
        if isinstance(inner := holder.get(kind), dict):
            return inner
    return holder


def with_definition(holder: Json, change: Change) -> Json:
    for kind in ("function", "custom"):
        if isinstance(inner := holder.get(kind), dict):
            return holder | {kind: change(inner)}
    return change(holder)


def with_each_definition(body: Json, change: Change) -> Json:
    return with_each_tool(body, lambda tool: with_definition(tool, change))


def with_chosen(body: Json, change: Change) -> Json:
    """The body with each tool that `tool_choice` names changed."""
    for key in ("tool_choice", "function_call"):
        choice = body.get(key)
        if not isinstance(choice, dict):
            continue
        if isinstance(allowed := choice.get("allowed_tools"), dict):
            choice = choice | {"allowed_tools": with_each(allowed, "tools", change)}
        elif "tools" in choice:
            choice = with_each(choice, "tools", change)
        else:
            choice = change(choice)
        body = body | {key: choice}
    return body
