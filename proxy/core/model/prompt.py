"""What a model was given, whatever the dialect: tools, limits on their use, and the conversation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct
from propcache import cached_property

from proxy.core.model.grammars import Grammar
from proxy.core.model.history import History
from proxy.core.model.names import Aliases, Names, qualified

ChoiceMode = Literal["none", "auto", "forced"]

# Claude Code and Qwen Code search with a tool of their own, and run a call to a tool that they have not listed yet.
_SEARCH_TOOLS = (("", "ToolSearch"), ("", "tool_search"))


@dataclass(frozen=True, slots=True)
class OfferedTool:
    """`schema` is JSON, or None for a tool whose input is not ours to check."""

    name: str
    schema: bytes | None
    namespace: str = ""
    grammar: Grammar | None = None
    """Only a custom tool has one."""
    is_listed: bool = True
    """False for a tool that only the model has named."""


class OfferedTools:
    """`open_ended` says that the model may know tools that are not listed here. `has_search` is one cause."""

    def __init__(
        self,
        offers: Iterable[OfferedTool],
        *,
        open_ended: bool = False,
        has_search: bool = False,
        aliases: Aliases | None = None,
    ) -> None:
        self.by_name = {(offer.namespace, offer.name): offer for offer in offers}
        self.names = Names(self.by_name, {key: offer.schema for key, offer in self.by_name.items()}, aliases)
        self.has_search = has_search or any(key in self.by_name for key in _SEARCH_TOOLS)
        self.open_ended = open_ended or self.has_search

    def extended(self, more: Iterable[OfferedTool]) -> "OfferedTools":
        return OfferedTools([*self.by_name.values(), *more], open_ended=self.open_ended, has_search=self.has_search)

    def shown_as(self, aliases: Aliases) -> "OfferedTools":
        """The same tools, which the model knows under other names."""
        known = {alias: own for alias, own in aliases.items() if own in self.by_name}
        return OfferedTools(
            self.by_name.values(), open_ended=self.open_ended, has_search=self.has_search, aliases=known
        )

    @cached_property
    def opened(self) -> "OfferedTools":
        """The same tools, with room for others."""
        return OfferedTools(self.by_name.values(), open_ended=True, has_search=self.has_search)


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

    mode: ChoiceMode
    chosen: tuple[ChosenTool, ...] = ()

    def permits(self, tool: OfferedTool, offers: OfferedTools) -> bool:
        if self.mode == "none":
            return False
        return not self.chosen or any(entry.covers(tool, offers) for entry in self.chosen)


ANY_TOOL = ToolChoice("auto")


class AnswerForm(NamedTuple):
    """The schema in which a request asks for its answer, as JSON."""

    name: str
    schema: bytes


class Prompt(Struct):
    """`read_history` is called only where the conversation matters, since it may be megabytes long."""

    tools: OfferedTools | None
    read_history: Callable[[], History]
    tool_choice: ToolChoice = ANY_TOOL
    allows_parallel_calls: bool = True
    token_limit: int | None = None
    answer_form: AnswerForm | None = None
    wants_json: bool = False
    is_streamed: bool = False
    resumes_a_reply: bool = False
    """Its reply is only the rest of an earlier one."""
    has_stored_history: Callable[[], bool] = lambda: False
    """Whether the provider keeps turns that `read_history` lacks."""
    strict_tools: frozenset[tuple[str, str]] = frozenset()
    """The tools that the model saw in a form in which null stands for a field left out."""
    text: bytes = b""
    """All of it, and then its tools alone. Both are only searched."""
    tools_text: bytes | memoryview = b""
