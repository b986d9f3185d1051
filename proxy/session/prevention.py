"""Changes to a request that make bad calls rarer. They are the same on every turn, so prompt caches hold."""

import threading
from contextlib import suppress

from cachetools import LRUCache
from msgspec import Raw

from proxy.config.app_settings import AppSettings
from proxy.core.feedback.wording import sentence
from proxy.dialects.base import Request
from tool_registry.budget import Budget, OverBudget

_CONVERSION_SECONDS = 0.25
_CACHED_BYTES = 8 * 2**20

_Converted = tuple[Raw | None, frozenset[tuple[str, str]]]


def with_rules(request: Request, settings: AppSettings) -> Request:
    if settings.inject_rules:
        # A request too malformed to take the rules gets its error from upstream.
        with suppress(ValueError, KeyError):
            return request.with_rules(sentence("calling-rules", settings.language))
    return request


class StrictTools:
    def __init__(self) -> None:
        self._converted: LRUCache[int, _Converted] = LRUCache(_CACHED_BYTES, lambda entry: 1024 + len(entry[0] or b""))
        self._refused: LRUCache[int, bool] = LRUCache(10_000)
        # Sessions convert in threads.
        self._lock = threading.Lock()

    def applied(self, request: Request, settings: AppSettings) -> Request:
        if "tools" not in request.fields or _refusal_key(request, settings) in self._refused:
            return request
        tools, strict_names = self._recall(request)
        return request if tools is None else request.with_converted(tools, strict_names)

    def refused(self, request: Request, settings: AppSettings) -> None:
        """The provider took this request only without the strict form."""
        with self._lock:
            self._refused[_refusal_key(request, settings)] = True

    def _recall(self, request: Request) -> _Converted:
        key = hash((type(request), bytes(request.fields["tools"])))
        with self._lock:
            converted = self._converted.get(key)
        if converted is None:
            converted = _convert(request)
            with self._lock, suppress(ValueError):  # larger than the whole cache
                self._converted[key] = converted
        return converted


def _refusal_key(request: Request, settings: AppSettings) -> int:
    return hash((settings.upstream, request.model, bytes(request.fields["tools"])))


def _convert(request: Request) -> _Converted:
    try:
        with Budget(_CONVERSION_SECONDS):
            strict = request.with_strict_tools()
    except (OverBudget, RecursionError):
        strict = request
    return None if strict is request else strict.fields["tools"], strict.strict_tools
