"""One proxied request: who asked, where it goes, and the shared parts that serve it."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import MAX_REPLY_BYTES, Request
from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.healing.memory import HealingMemory
from proxy.http.client import QUICK_REQUEST_BYTES, Client
from proxy.http.headers import Headers, for_upstream, with_header
from proxy.http.secrecy import MaskedResponse, secrets_of
from proxy.http.upstream import Content, Response, Upstream
from proxy.journal.recorder import JournalRecorder
from proxy.observe.metrics import Metrics
from proxy.session.events import Ended, Listener
from proxy.session.prevention import StrictTools
from tool_registry.apps import App
from tool_registry.catalog import catalog_of
from tool_registry.storage.continuations import ContinuationStore

if TYPE_CHECKING:
    from proxy.observe.tracing.export import Tracing
    from proxy.observe.tracing.spans import RequestTrace

_DEPLOYMENT = re.compile(r"(?<=/deployments/)[^/?]+")


@dataclass(frozen=True)
class Services:
    upstream: Upstream
    executor: CheckExecutor
    continuations: ContinuationStore
    strict_tools: StrictTools
    metrics: Metrics
    listeners: tuple[Listener, ...]
    journal: JournalRecorder
    healings: HealingMemory = field(default_factory=HealingMemory)
    tracing: "Tracing | None" = None

    def tell(self, ended: Ended) -> None:
        """Soon, not now: told back to back, the requests that end in one turn of the loop cost far less."""
        asyncio.get_running_loop().call_soon(self._tell_now, ended)

    def _tell_now(self, ended: Ended) -> None:
        for listener in self.listeners:
            ended.tell(listener)
        if not ended.is_recorded:
            ended.tell(self.journal)


@dataclass(slots=True)
class Exchange:
    """`body` is the client's, still compressed if it was."""

    services: Services
    client: Client
    app: App
    settings: AppSettings
    url: str
    body: bytes = b""
    accepted: bool = False
    """Whether upstream has taken a request of this exchange."""
    trace: "RequestTrace | None" = None

    @property
    def is_guarded(self) -> bool:
        """Whether the app has an enforced policy."""
        return bool(catalog_of(self.app).guarded(self.settings.mode))

    def tell(self, ended: Ended) -> None:
        self.services.tell(ended)
        if self.trace:
            ended.tell(self.trace)

    def headers(self, *, readable: bool, rewritten: bool = False) -> Headers:
        return for_upstream(self.client.headers, readable=readable, rewritten=rewritten)

    async def send(self, request: Request, *, readable: bool = True) -> Response:
        body, url = await _body_of(request), self.url
        rewritten = body is not request.original
        # Azure takes the model from the path.
        if rewritten and self.settings.retry_model and request.model == self.settings.retry_model:
            url = _DEPLOYMENT.sub(quote(request.model, safe=""), url, count=1)
        headers = self.headers(readable=readable, rewritten=rewritten)
        content = body if rewritten else self.body
        response = await self.send_up("POST", url, headers, content, request)
        if response.status < 300:
            self.accepted = True
        return response

    async def fetch(self, path: str) -> tuple[int, bytes]:
        """Gets a path of the API that the client's own request went to."""
        address, _, own_query = self.url.partition("?")
        url = address.rstrip("/").rpartition("/")[0] + path
        if own_query:
            url += ("&" if "?" in path else "?") + own_query
        headers = [pair for pair in self.headers(readable=True, rewritten=True) if pair[0] != b"content-type"]
        body = bytearray()
        with await self.services.upstream.send("GET", url, headers, b"", self.settings.upstream_timeout) as response:
            while len(body) <= MAX_REPLY_BYTES and (chunk := await response.read()):
                body += chunk
        return response.status, bytes(body)

    async def send_up(
        self, method: str, url: str, headers: Headers, content: Content, request: Request | None = None
    ) -> Response:
        secrets = secrets_of(self.settings.upstream, self.app.keys.upstream_key)
        if not secrets:
            return await self._send_traced(method, url, headers, content, request)
        headers = with_header(headers, b"accept-encoding", b"identity")
        return MaskedResponse(await self._send_traced(method, url, headers, content, request), secrets)

    async def _send_traced(
        self, method: str, url: str, headers: Headers, content: Content, request: Request | None
    ) -> Response:
        upstream, timeout, trace = self.services.upstream, self.settings.upstream_timeout, self.trace
        if trace is None:
            return await upstream.send(method, url, headers, content, timeout)
        try:
            response = await upstream.send(method, url, trace.attempt_began(url, headers, request), content, timeout)
        except ProxyError as error:
            trace.attempt_failed(error.code)
            raise
        trace.attempt_answered(response.status)
        return response


async def _body_of(request: Request) -> bytes:
    if len(request.original) > QUICK_REQUEST_BYTES:
        return await asyncio.to_thread(lambda: request.body)
    return request.body
