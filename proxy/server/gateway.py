"""The proxied routes, as plain ASGI: which requests are checked, which are only forwarded, and how errors go out."""

import asyncio
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from proxy.config.app_settings import AppSettings, with_profile
from proxy.config.settings import Settings
from proxy.core.checker import Checker
from proxy.errors import ProxyError
from proxy.http.client import Client, ClientLeft
from proxy.http.headers import for_upstream
from proxy.http.paths import dialect_by_headers, route_of, upstream_url
from proxy.http.routes import is_safe_by_body, require_no_call
from proxy.http.upstream import Content
from proxy.observe.logs import log, log_failure
from proxy.observe.metrics import Visit
from proxy.server.admission import admit
from proxy.server.exchange import Exchange, Services
from proxy.server.freshness import Freshness
from proxy.session.forwarding import relay
from proxy.session.serve import forward_unread, send_error, serve
from tool_registry.apps import App
from tool_registry.catalog import catalog_of
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry

if TYPE_CHECKING:
    from proxy.observe.tracing.spans import RequestTrace

_CLIENT_LEFT = 499
_WATCH_SECONDS = 0.05
# How each coding agent's User-Agent begins.
_KNOWN_AGENTS = (
    b"codex_",  # Codex: codex_exec, codex_cli_rs, codex_vscode
    b"codex-tui/",
    b"Codex ",  # its desktop app
    b"claude-cli/",  # Claude Code
    b"opencode/",
    b"QwenCode/",
)


class Gateway:
    def __init__(self, settings: Settings, registry: Registry, services: Services) -> None:
        self.open_requests: set[Client] = set()
        self._loop = asyncio.get_running_loop()
        self._registry = registry
        self._freshness = Freshness(registry)
        self._services = services
        self._newcomers: set[Client] = set()
        self._next_round: asyncio.TimerHandle | None = None
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """For the requests that come from now on."""
        self._checker_of = lru_cache(maxsize=256)(partial(_checker_of, settings))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, visit = Client(scope, receive, send, self._loop), Visit(self._services.metrics)
        client.on_stream = visit.stream_opened
        trace = self._begin_trace(scope, client)
        self.open_requests.add(client)
        self._newcomers.add(client)
        self._next_round = self._next_round or self._loop.call_later(_WATCH_SECONDS, self._watch_clients, set())
        try:
            await self._serve(scope, client, visit, trace)
        except asyncio.CancelledError:
            if client.interruption is None:
                raise
            if task := asyncio.current_task():
                task.uncancel()
            await self._fail(client.interruption, client, visit)
        except Exception as error:
            await self._fail(error, client, visit)
        finally:
            client.close()
            self.open_requests.discard(client)
            self._newcomers.discard(client)
            status = visit.status or client.failed_as or client.status
            visit.ended(status)
            if trace:
                trace.end(visit.app, visit.dialect, status)

    def _watch_clients(self, unwatched: set[Client]) -> None:
        """Most requests are over between two rounds, and never pay for a watcher."""
        still_waiting = {client for client in unwatched & self.open_requests if not client.watch()}
        unwatched, self._newcomers = still_waiting | self._newcomers, set()
        self._next_round = self._loop.call_later(_WATCH_SECONDS, self._watch_clients, unwatched) if unwatched else None

    def _begin_trace(self, scope: Scope, client: Client) -> "RequestTrace | None":
        if self._services.tracing is None:
            return None
        trace = self._services.tracing.begin(scope, client.id)
        client.trace_id = trace.id
        return trace

    async def _serve(self, scope: Scope, client: Client, visit: Visit, trace: "RequestTrace | None") -> None:
        method, route = scope["method"], route_of(scope["raw_path"])
        visit.dialect = route.dialect
        visit.speaks = api = route.dialect or route.owner or dialect_by_headers(client.headers)
        await self._freshness.ensure()
        app = self._registry.apps.get(route.app)
        if app is None:
            raise ProxyError(404, "unknown_app", f"client: there is no app {route.app[:64]!r}")
        visit.app = app.name
        settings, checker = self._checker_of(app, client.header(b"user-agent").startswith(_KNOWN_AGENTS))
        client.headers, query = admit(scope, route.plain, api, app.keys, settings.upstream)
        if client.header(b"upgrade").lower() == b"websocket":
            raise ProxyError(426, "websocket_not_supported", "client: toolmend has no WebSockets; use HTTP")
        url = upstream_url(settings.upstream, route, api, query)
        exchange = Exchange(self._services, client, app, settings, checker, url, trace)

        if route.dialect and method == "POST":
            exchange.dialect, exchange.body = route.dialect, await client.body()
            try:
                body = await client.decoded(exchange.body)
            except ProxyError as error:
                await forward_unread(exchange, error)
                return
            await serve(exchange, route.dialect, body)
            return

        content: Content
        if checker.is_guarded and is_safe_by_body(method, route.plain):
            content = await client.body()
            require_no_call(method, route.plain, await client.decoded(content))
        else:
            if checker.is_guarded:
                require_no_call(method, route.plain)
            content = client.body_to_forward()
        await relay(await exchange.send_up(method, url, for_upstream(client.headers), content), client)

    async def _fail(self, error: Exception, client: Client, visit: Visit) -> None:
        if isinstance(error, ClientLeft):
            visit.status = _CLIENT_LEFT
            return
        problem = _logged(error, client, visit.app)
        # Its frames refer back to it, and that cycle would keep the request in memory.
        error.__traceback__ = error.__cause__ = error.__context__ = None
        if client.finished:
            return
        visit.status = problem.status
        await send_error(client, visit.speaks or dialect_by_headers(client.headers), problem)


def _checker_of(settings: Settings, app: App, from_known_agent: bool) -> tuple[AppSettings, Checker]:
    own = with_profile(settings.of_app(app.settings), from_known_agent=from_known_agent)
    return own, Checker(catalog_of(app), own)


def _logged(error: Exception, client: Client, app: str) -> ProxyError:
    """The error that the client gets."""
    ids = {"id": client.id, "trace_id": client.trace_id} if client.trace_id else {"id": client.id}
    if isinstance(error, DatabaseUnavailable):
        error = ProxyError(503, "database_unavailable", "toolmend: the database is unavailable")
    if not isinstance(error, ProxyError):
        log_failure("a request failed inside toolmend", error, **ids)
        return ProxyError(500, "internal_error", f"toolmend: internal error; see the log for {client.id}", final=True)
    if error.status >= 500:
        log.warning(error.message, extra={"fields": {**ids, "app": app, "code": error.code}})
    return error
