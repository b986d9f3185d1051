"""The tools that a request offers."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache
from msgspec import Raw
from propcache import cached_property

from proxy.dialects import envelope
from proxy.dialects.envelope import object_at, text_at
from proxy.errors import ProxyError
from proxy.repair.grammars import Grammar
from proxy.repair.names import Names

MAX_TOOLS_BYTES = 4 * 2**20
MAX_TOOLS = 10_000
_CACHED_BYTES = 8 * 2**20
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
    is_answer: bool = False
    """No tool, but the form of the answer that the request asks for."""
    is_listed: bool = True
    """False for a tool that only the model has named."""


class OfferedTools:
    """`open_ended` says that the model may know tools that are not listed here. `has_search` is one cause."""

    def __init__(self, offers: Iterable[OfferedTool], *, open_ended: bool = False, has_search: bool = False) -> None:
        self.by_name = {(offer.namespace, offer.name): offer for offer in offers}
        self.names = Names(self.by_name)
        self.has_search = has_search or any(key in self.by_name for key in _SEARCH_TOOLS)
        self.open_ended = open_ended or self.has_search

    def extended(self, more: Iterable[OfferedTool]) -> "OfferedTools":
        return OfferedTools([*self.by_name.values(), *more], open_ended=self.open_ended, has_search=self.has_search)

    @cached_property
    def opened(self) -> "OfferedTools":
        """The same tools, with room for others."""
        return OfferedTools(self.by_name.values(), open_ended=True, has_search=self.has_search)


def function_offer(definition: dict[str, Raw], schema_key: str, namespace: str = "") -> OfferedTool:
    return OfferedTool(name_in(definition), bytes(definition.get(schema_key) or b"null"), namespace)


def custom_offer(definition: dict[str, Raw], namespace: str = "") -> OfferedTool:
    form = envelope.loads(definition["format"]) if "format" in definition else None
    # Chat Completions nests the grammar one level deeper than Responses.
    stated = object_at(form, "grammar") or (form if isinstance(form, dict) else {})
    grammar = Grammar(text_at(stated, "syntax") or None, text_at(stated, "definition"))
    return OfferedTool(name_in(definition), None, namespace, grammar)


def name_in(definition: dict[str, Raw], key: str = "name") -> str:
    name = envelope.loads(definition[key]) if key in definition else ""
    return name if isinstance(name, str) else ""


def definitions(tools: Raw) -> list[dict[str, Raw]]:
    listed = envelope.items(tools) if bytes(tools).startswith(b"[") else []
    if len(listed) > MAX_TOOLS:
        raise ProxyError(413, "request_too_large", f"client: the request has more than {MAX_TOOLS} tools")
    return [envelope.fields(tool) for tool in listed if bytes(tool).startswith(b"{")]


def remembered(read: Callable[[Raw], OfferedTools]) -> Callable[[Raw], OfferedTools]:
    """An agent sends the same tools on every turn."""
    known: LRUCache[bytes, tuple[int, OfferedTools]] = LRUCache(_CACHED_BYTES, getsizeof=lambda entry: entry[0])
    # Large requests are read in threads.
    lock = threading.Lock()

    def recall(tools: Raw) -> OfferedTools:
        if len(tools) > MAX_TOOLS_BYTES:
            raise ProxyError(413, "request_too_large", f"client: the tools are larger than {MAX_TOOLS_BYTES >> 20} MiB")
        key = bytes(tools)
        with lock, suppress(KeyError):
            return known[key][1]
        offers = read(Raw(key))
        # The schemas are held twice: in the key, and in the offers.
        weight = 2 * len(key) + 512 * (len(offers.by_name) + 1)
        if weight <= _CACHED_BYTES:
            with lock:
                known[key] = weight, offers
        return offers

    return recall
