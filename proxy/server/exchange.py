"""One proxied request: who asked, where it goes, and the shared parts that serve it."""

import asyncio
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import Request
from proxy.executor import CheckExecutor
from proxy.healing.memory import HealingMemory
from proxy.http.client import QUICK_REQUEST_BYTES, Client
from proxy.http.headers import Headers, for_upstream
from proxy.http.upstream import Response, Upstream
from proxy.observe.metrics import Metrics
from proxy.session.events import Ended, Listener
from proxy.session.prevention import StrictTools
from tool_registry.apps import App
from tool_registry.storage.continuations import ContinuationStore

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
        response = await self.services.upstream.send("POST", url, headers, content, self.settings.upstream_timeout)
        if response.status < 300:
            self.accepted = True
        return response


async def _body_of(request: Request) -> bytes:
    if len(request.original) > QUICK_REQUEST_BYTES:
        return await asyncio.to_thread(lambda: request.body)
    return request.body
