"""One proxied request: who asked, where it goes, and the shared parts that serve it."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import Request
from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.healing.memory import HealingMemory
from proxy.http.client import QUICK_REQUEST_BYTES, Client
from proxy.http.headers import Headers, for_upstream
from proxy.http.upstream import Content, Response, Upstream
from proxy.observe.metrics import Metrics
from proxy.session.events import Ended, Listener
from proxy.session.prevention import StrictTools
from tool_registry.apps import App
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
    healings: HealingMemory = field(default_factory=HealingMemory)
    tracing: "Tracing | None" = None

    def tell(self, ended: Ended) -> None:
        """Soon, not now: told back to back, the requests that end in one turn of the loop cost far less."""
        asyncio.get_running_loop().call_soon(self._tell_now, ended)

    def _tell_now(self, ended: Ended) -> None:
        for listener in self.listeners:
            ended.tell(listener)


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

    async def send_up(
        self, method: str, url: str, headers: Headers, content: Content, request: Request | None = None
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
