"""Reads `tool_choice` as OpenAI and Anthropic write it. Gateways carry one API's form into another's."""

from collections.abc import Iterator
from typing import Any

from proxy.core.model.prompt import ANY_TOOL, ChoiceMode, ChosenTool, ToolChoice
from proxy.dialects.envelope import Json, object_at, objects, text_at

_MODES: dict[str, ChoiceMode] = {"none": "none", "auto": "auto", "required": "forced", "any": "forced"}
# A legacy `function_call` has no type.
_NAMED_KINDS = ("function", "custom", "tool", "")


def read_tool_choice(choice: Any) -> ToolChoice:
    if isinstance(choice, str):
        return ToolChoice(_MODES.get(choice, "auto"))
    if not choice or not isinstance(choice, dict):
        return ANY_TOOL
    kind = text_at(choice, "type")
    if kind in _MODES:
        return ToolChoice(_MODES[kind])
    if kind == "allowed_tools" or "allowed_tools" in choice:
        return _read_allowed_tools(object_at(choice, "allowed_tools") or choice)
    return _limited_to([choice], "forced")


def _read_allowed_tools(allowed: Json) -> ToolChoice:
    if allowed.get("tools") == []:
        return ToolChoice("none")
    return _limited_to(objects(allowed.get("tools")), _MODES.get(text_at(allowed, "mode"), "auto"))


def _limited_to(entries: list[Json], mode: ChoiceMode) -> ToolChoice:
    chosen = tuple(tool for entry in entries for tool in _read_entry(entry) if tool.name)
    # The provider may run a tool of its own, and then the reply rightly has no call for the app.
    if mode == "forced" and any(tool.kind == "builtin" for tool in chosen):
        return ToolChoice("auto", chosen)
    return ToolChoice(mode, chosen)


def _read_entry(entry: Json) -> Iterator[ChosenTool]:
    kind = text_at(entry, "type")
    body = object_at(entry, kind or "function") or entry
    name = text_at(body, "name")
    if kind in _NAMED_KINDS:
        yield ChosenTool("tool", name, text_at(body, "namespace"))
    elif kind != "namespace":
        yield ChosenTool("builtin", name or kind)
    elif members := objects(body.get("tools")):
        for member in members:
            yield ChosenTool("tool", text_at(member, "name"), name)
    else:
        yield ChosenTool("namespace", name)
