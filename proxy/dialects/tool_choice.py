"""A request's `tool_choice`. The dialects' forms don't clash, so one reading serves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.repair.names import qualified

Mode = Literal["none", "auto", "forced"]

_MODES: dict[str, Mode] = {"none": "none", "auto": "auto", "required": "forced", "any": "forced"}
# A legacy `function_call` has no type.
_NAMED_KINDS = ("function", "custom", "tool", "")


@dataclass(frozen=True, slots=True)
class ChosenTool:
    """A `builtin` is a tool of the provider's own, such as its web search, and goes by its type."""

    kind: Literal["tool", "namespace", "builtin"]
    name: str
    namespace: str = ""

    def covers(self, tool: OfferedTool, offers: OfferedTools) -> bool:
        if self.kind == "builtin":
            return False
        if self.kind == "namespace":
            return tool.namespace == self.name
        if qualified(self.namespace, self.name) == qualified(tool.namespace, tool.name):
            return True
        if self.name != tool.name or self.namespace not in ("", self.name):
            return False
        # A bare name means the tool outside any namespace, if there is one.
        return not tool.namespace or ("", self.name) not in offers.by_name


@dataclass(frozen=True, slots=True)
class ToolChoice:
    """`chosen` is empty if the model may pick any tool."""

    mode: Mode
    chosen: tuple[ChosenTool, ...] = ()

    def permits(self, tool: OfferedTool, offers: OfferedTools) -> bool:
        if self.mode == "none":
            return False
        return not self.chosen or any(entry.covers(tool, offers) for entry in self.chosen)


_AUTO = ToolChoice("auto")


def read_tool_choice(choice: Any) -> ToolChoice:
    if isinstance(choice, str):
        return ToolChoice(_MODES.get(choice, "auto"))
    if not choice or not isinstance(choice, dict):
        return _AUTO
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


def _limited_to(entries: list[Json], mode: Mode) -> ToolChoice:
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
