"""Hosts one request's session in the caller's own process, on the caller's own HTTP client."""

import inspect
import threading
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import anyio.to_thread
from cachetools import LRUCache

from proxy.config.app_settings import AppSettings
from proxy.core.checker import Checker
from proxy.core.decide.decisions import GONE_OUT
from proxy.core.model.budget import run_here
from proxy.core.model.checked import CheckedCall
from proxy.core.model.claims import Approvals, Claim, Clearance
from proxy.core.model.context import Context
from proxy.core.policy.checks import Answer, Question
from proxy.dialects import envelope
from proxy.dialects.base import Continuations, Request
from proxy.errors import ProxyError
from proxy.healing.memory import HealingMemory
from proxy.http.headers import Headers, for_another_body, for_client
from proxy.http.paths import beside
from proxy.observe.call_log import CallLog
from proxy.observe.logs import as_text, log
from proxy.records import RequestRecord
from proxy.session.host import Host
from proxy.session.prevention import StrictTools
from tool_registry.errors import DatabaseUnavailable
from toolmend._guards import Errand, Guards, decision_of
from toolmend._results import Result, result_of

T = TypeVar("T")

PAUSE = object()
"""The session's coroutine yields this when it has something for the SDK to read."""

# For the whole process, since some programs wrap a client anew for each request.
_HEALINGS, _STRICT_TOOLS, _LOG = HealingMemory(), StrictTools(), CallLog()
_CONTINUATIONS: LRUCache[tuple[str, str], bytes] = LRUCache(64 * 2**20, getsizeof=lambda kept: len(kept) + 512)
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Wrapping:
    """What the requests of one wrapped client share. `base_path` is that of its `base_url`."""

    checker: Checker
    settings: AppSettings
    base_path: str
    on_call: Callable[[Result], object] | None
    guards: Guards


class Outbox:
    """The response that the SDK is to read."""

    def __init__(self) -> None:
        self.id = uuid.uuid4().hex[:24]
        self.trace_id: str | None = None
        self.status = self.failed_as = 0
        self.headers: Headers = []
        self.unread = b""
        self._error_event: Callable[[Any], bytes] | None = None

    async def start(self, status: int, headers: Headers, error_event: Callable[[Any], bytes] | None = None) -> None:
        self.status, self._error_event = status, error_event
        self.headers = [*headers, (b"x-toolmend-id", self.id.encode())]
        if error_event:  # a stream
            await self

    async def write(self, data: bytes, *, last: bool = False) -> None:
        self.unread += data
        # An SDK reads no further than this, so the session has to run to its end first.
        if not (last or data.rstrip().endswith(b"[DONE]")):
            await self

    async def fail(self, error_body: Any) -> None:
        assert self._error_event, "only a stream can fail in any other way than by its connection"
        self.unread += self._error_event(error_body)

    def __await__(self) -> Generator[object, None, None]:
        yield PAUSE


class _Response:
    def __init__(self, response: Any, http: Any, is_async: bool) -> None:
        self.status: int = response.status_code
        # The client's own decoding is the one that fits the `accept-encoding` that it sent.
        self.headers = for_client([(name.lower(), value) for name, value in response.headers.raw], decoded=True)
        self.is_done_with = False
        self.response = response
        self._http = http
        self._is_async = is_async
        self._chunks = response.aiter_bytes() if is_async else response.iter_bytes()

    async def read(self) -> bytes:
        try:
            chunk: bytes = await anext(self._chunks, b"") if self._is_async else next(self._chunks, b"")
        except self._http.RequestError as error:
            raise _lost(error, self._http) from error
        return chunk

    def close(self) -> None:
        self.is_done_with = True

    async def release(self) -> None:
        if self._is_async:
            await self._chunks.aclose()
            await self.response.aclose()
        else:
            self.response.close()


class ClientHost(Host):
    """With a client that is not async, its coroutines block and never wait for a loop."""

    client: Outbox
    counts_results = False

    def __init__(
        self,
        wrapping: Wrapping,
        http: Any,
        http_client: Any,
        request: Any,
        options: dict[str, Any],
        callers: list[bytes],
    ) -> None:
        self.client = Outbox()
        self.url = str(request.url)
        self.app_name = "default"
        self.checker = wrapping.checker
        self.settings = wrapping.settings.model_copy(update={"upstream": str(request.url.copy_with(query=None))})
        self.healings = _HEALINGS
        self.strict_tools = _STRICT_TOOLS
        self.callers = callers
        self._on_call = wrapping.on_call
        self._errand = Errand(wrapping.guards, self.client.id)
        self._http = http
        self._http_client = http_client
        self.is_async = isinstance(http_client, http.AsyncClient)
        self._request = request
        self._options = options
        self._open: list[_Response] = []
        self._is_cut_off = False

    async def send(self, request: Request | None, *, readable: bool = True) -> _Response:
        if request is None or not request.is_rewritten:
            return await self._send(self._request)
        return await self._send(self._like_the_request("POST", request.url, request.body))

    async def get(self, path: str) -> _Response:
        return await self._send(self._like_the_request("GET", beside(self.url, path), None))

    async def release(self, *, everything: bool = False) -> None:
        """A stream that was given up must end before the next request: a local server may have only one slot."""
        for response in list(self._open):
            if everything or response.is_done_with:
                self._open.remove(response)
                await response.release()

    async def cut_off(self) -> None:
        """From outside the session, while that runs."""
        self._is_cut_off = True
        for open_response in list(self._open):
            await open_response.response.aclose() if self.is_async else open_response.response.close()

    async def run_slow(self, size: int, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return await self._blocking(partial(run_here, size, work, arguments))

    async def recall(self, keys: list[str]) -> Continuations:
        with _LOCK:
            found = {key: _CONTINUATIONS.get((self.settings.upstream, key)) for key in keys}
        return {key: envelope.loads(kept) for key, kept in found.items() if kept}

    async def remember(self, continuations: Continuations) -> None:
        with _LOCK:
            for key, continuation in continuations.items():
                _CONTINUATIONS[self.settings.upstream, key] = envelope.dumps(continuation)

    async def forget(self, keys: list[str]) -> None:
        with _LOCK:
            for key in keys:
                _CONTINUATIONS.pop((self.settings.upstream, key), None)

    async def ask_checks(self, questions: list[Question], context: Context, attempt: int) -> list[Answer]:
        return [await self._blocking(partial(self._errand.ask, one, context, attempt=attempt)) for one in questions]

    async def clear(self, claim: Claim, decided: Approvals) -> Clearance:
        try:
            return await self._blocking(partial(self._errand.clear, claim, decided))
        except DatabaseUnavailable as error:
            raise ProxyError(503, "database_unavailable", f"toolmend: {error}") from None

    async def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals:
        try:
            need, answer = await self._blocking(partial(self._errand.put_to_the_callback, claim, clearance))
            return decision_of(need, await answer if self.is_async and inspect.isawaitable(answer) else answer)
        except Exception:
            # An SDK would take it for a broken connection, and send the request again.
            log.exception("approve raised an error, so the call is held")
            return {}

    async def give_back(self) -> None:
        # On the spot, since a session that is being closed can no longer wait.
        try:
            self._errand.give_back()
        except DatabaseUnavailable as error:
            log.warning("a call that did not go out may still count: %s", error)

    def report(self, record: RequestRecord) -> None:
        calls = record.calls()
        with _LOCK:
            lines = _LOG.lines_of(record, calls)
        for level, message, fields in lines:
            log.log(level, "%s", as_text(message, fields), extra={"fields": fields})

        for end in (call.end for call in calls if self._on_call):
            last, delivered = end.tries[-1], None
            if end.ending in GONE_OUT and isinstance(last, CheckedCall):
                delivered = last.as_delivered().arguments
            elif end.ending in GONE_OUT:
                delivered = last.verdict.arguments if end.ending == "delivered" else last.sent
            feedback = "\n\n".join(told.text for told in end.told if told.item in end.tries) or None
            result = result_of(end.tries, end.outcome, delivered, feedback, self.settings.language, end.attempts)
            try:
                assert self._on_call
                self._on_call(result)
            except Exception:
                # An SDK would take it for a broken connection, and send the request again.
                log.exception("on_call raised an error")

    async def _blocking(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work) if self.is_async else work()

    async def _send(self, request: Any) -> _Response:
        await self.release()
        try:
            if self._is_cut_off:
                raise self._http.ReadError("the response was closed")
            response = self._http_client.send(request, stream=True, **self._options)
            response = await response if self.is_async else response
        except self._http.RequestError as error:
            raise _lost(error, self._http) from error
        self._open.append(_Response(response, self._http, self.is_async))
        return self._open[-1]

    def _like_the_request(self, method: str, url: str, body: bytes | None) -> Any:
        headers = for_another_body([(name.lower(), value) for name, value in self._request.headers.raw])
        return self._http.Request(method, url, headers=headers, content=body, extensions=self._request.extensions)


def _lost(error: Exception, http: Any) -> ProxyError:
    """For the session. The SDK gets the cause, and so raises and retries as it would unwrapped."""
    if isinstance(error, http.TimeoutException):
        return ProxyError(504, "upstream_timeout", "upstream: timed out")
    return ProxyError(502, "upstream_disconnected", f"upstream: the connection failed ({type(error).__name__})")
