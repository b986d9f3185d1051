"""One proxied request, as its session's host: who asked, where it goes, and the shared parts that serve it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from proxy.config.app_settings import AppSettings
from proxy.core.checker import Checker
from proxy.core.model.claims import Approvals, Claim, Clearance
from proxy.core.model.context import Context
from proxy.core.policy.checks import Answer, Question
from proxy.dialects.base import Continuations, Request
from proxy.dialects.dialect import Dialect
from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.healing.memory import HealingMemory
from proxy.http.client import Client
from proxy.http.headers import CALLER, Headers, for_upstream, with_header
from proxy.http.paths import beside
from proxy.http.secrecy import MaskedResponse, secrets_of
from proxy.http.upstream import Content, Response, Upstream
from proxy.observe.metrics import Metrics
from proxy.records import RequestRecord
from proxy.server.bookkeeping import Bookkeeper
from proxy.server.callouts import Callouts
from proxy.server.clearing import Clearing
from proxy.session.host import QUICK_REQUEST_BYTES, Host
from proxy.session.prevention import StrictTools
from tool_registry.apps import App
from tool_registry.storage.continuations import ContinuationStore

if TYPE_CHECKING:
    from proxy.observe.tracing.export import Tracing
    from proxy.observe.tracing.spans import RequestTrace

T = TypeVar("T")

KEEP_ALIVE_SECONDS = 4.0


@dataclass(frozen=True)
class Services:
    upstream: Upstream
    executor: CheckExecutor
    continuations: ContinuationStore
    metrics: Metrics
    bookkeeper: Bookkeeper
    callouts: Callouts
    clearing: Clearing
    tracing: "Tracing | None"
    strict_tools: StrictTools = field(default_factory=StrictTools)
    healings: HealingMemory = field(default_factory=HealingMemory)


class Exchange(Host):
    client: Client

    def __init__(
        self,
        services: Services,
        client: Client,
        app: App,
        settings: AppSettings,
        checker: Checker,
        url: str,
        trace: "RequestTrace | None",
    ) -> None:
        self.client = client
        self.app_name = app.name
        self.settings = settings
        self.checker = checker
        self.healings = services.healings
        self.strict_tools = services.strict_tools
        self.callers = [value for name, value in client.headers if name == CALLER] if checker.tools else []
        self.url = url
        self.body = b""
        """The client's, still compressed if it was."""
        self.dialect: Dialect | None = None
        self._app = app
        self._services = services
        self._secrets = secrets_of(settings.upstream, app.keys.upstream_key)
        self._trace = trace
        self._keeping_alive: asyncio.Task[None] | None = None
        self._is_working_aside = False
        self._waits_until: float | None = None

    async def send(self, request: Request | None, *, readable: bool = True) -> Response:
        body, url, is_rewritten = self.body, self.url, request is not None and request.is_rewritten
        if request and is_rewritten:
            body = await self.aside_if(len(request.original) > QUICK_REQUEST_BYTES, lambda: request.body)
            url = request.url
        headers = for_upstream(self.client.headers, readable=readable, rewritten=is_rewritten)
        return await self.send_up("POST", url, headers, body, request)

    async def get(self, path: str) -> Response:
        headers = for_upstream(self.client.headers, readable=True, rewritten=True)
        headers = [pair for pair in headers if pair[0] != b"content-type"]
        url = beside(self.url, path)
        return await self._services.upstream.send("GET", url, headers, b"", self.settings.upstream_timeout)

    async def send_up(
        self, method: str, url: str, headers: Headers, content: Content, request: Request | None = None
    ) -> Response:
        trace = self._trace
        if self._secrets:
            headers = with_header(headers, b"accept-encoding", b"identity")
        if trace:
            headers = trace.attempt_began(url, headers, self.dialect, request)
        try:
            response = await self._services.upstream.send(method, url, headers, content, self.settings.upstream_timeout)
        except ProxyError as error:
            if trace:
                trace.attempt_failed(error.code)
            raise
        if trace:
            trace.attempt_answered(response.status)
        return MaskedResponse(response, self._secrets) if self._secrets else response

    async def run_slow(self, size: int, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return await self._services.executor.run_slow(size, work, arguments)

    async def aside(self, work: Callable[..., T], *arguments: Any) -> T:
        self._is_working_aside = True
        try:
            return await asyncio.to_thread(work, *arguments)
        finally:
            self._is_working_aside = False

    async def recall(self, keys: list[str]) -> Continuations:
        return await self._services.continuations.load_all(self.app_name, keys)

    async def remember(self, continuations: Continuations) -> None:
        await self._services.continuations.save(self.app_name, continuations)

    async def forget(self, keys: list[str]) -> None:
        await self._services.continuations.forget(self.app_name, keys)

    async def ask_checks(self, questions: list[Question], context: Context, attempt: int) -> list[Answer]:
        ask = self._services.callouts.ask
        about = {"app": self.app_name, "request_id": self.client.id, "attempt": attempt}
        return await asyncio.gather(*(ask(self.app_name, one, one.body(context, **about)) for one in questions))

    async def clear(self, claim: Claim, decided: Approvals) -> Clearance:
        return await self._services.clearing.clear(self.app_name, self.client.id, self.settings, claim)

    async def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals:
        # The choices of a reply share one wait.
        if self._waits_until is None:
            wait = min(self.settings.approval_wait, self.settings.approval_expiry)
            self._waits_until = asyncio.get_running_loop().time() + wait
        return await self._services.clearing.decisions_on(clearance, self._waits_until)

    async def has_the_same_tools(self) -> bool:
        return await self._services.clearing.has_the_same_tools(self._app)

    async def give_back(self) -> None:
        await self._services.clearing.give_back(self.app_name, self.client.id)

    async def journal_now(self, record: RequestRecord) -> bool:
        return await self._services.bookkeeper.journal_now(record)

    def report(self, record: RequestRecord) -> None:
        if self._keeping_alive:
            self._keeping_alive.cancel()
            # A cancelled task refers back to us, and the cycle would keep the request in memory.
            self._keeping_alive = None
        self._services.bookkeeper.add(record)
        if self._trace:
            self._trace.add(record)

    def keep_alive(self, beat: Callable[[], Awaitable[None]]) -> None:
        async def keep_beating() -> None:
            loop, silence = asyncio.get_running_loop(), 0.0
            while True:
                await asyncio.sleep(KEEP_ALIVE_SECONDS - silence)
                silence = loop.time() - self.client.written_at
                if silence >= KEEP_ALIVE_SECONDS:
                    silence = 0
                    # A thread may be changing the stream that the beat is written by.
                    if not self._is_working_aside:
                        await beat()

        self._keeping_alive = self._keeping_alive or asyncio.create_task(keep_beating())

    def by_itself(self, stream: Coroutine[Any, Any, None]) -> Awaitable[None]:
        # As a task of its own, it wakes without waking all of its callers.
        return asyncio.create_task(stream)
