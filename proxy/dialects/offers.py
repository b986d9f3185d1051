"""The tools that a request offers."""

import threading
from collections.abc import Callable

from cachetools import LRUCache
from msgspec import Raw

from proxy.core.model.grammars import Grammar
from proxy.core.model.prompt import OfferedTool, OfferedTools
from proxy.dialects import envelope
from proxy.dialects.envelope import object_at, text_at
from proxy.errors import ProxyError

MAX_TOOLS_BYTES = 4 * 2**20
MAX_TOOLS = 10_000
_CACHED_BYTES = 8 * 2**20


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
        with lock:
            if key in known:
                return known[key][1]
        offers = read(Raw(key))
        # The schemas are held twice: in the key, and in the offers.
        weight = 2 * len(key) + 512 * (len(offers.by_name) + 1)
        if weight <= _CACHED_BYTES:
            with lock:
                known[key] = weight, offers
        return offers

    return recall
