"""The proxied routes, as plain ASGI: which requests are checked, which are only forwarded, and how errors go out."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import lru_cache

from starlette.types import Receive, Scope, Send

from proxy.config.settings import Settings
from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from proxy.errors import ProxyError
from proxy.http.client import Client, ClientLeft
from proxy.http.headers import header
from proxy.http.paths import route_of, upstream_url
from proxy.http.relay import relay
from proxy.loop.driver import Driver
from proxy.loop.exchange import Exchange, Services
from proxy.loop.prevention import with_rules
from proxy.loop.rulebook import Rulebook
from proxy.loop.shadow import run_in_shadow
from proxy.observe.logs import log, log_failure
from proxy.observe.metrics import Visit
from tool_registry.apps import App
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry

DIALECTS: tuple[type[Request], ...] = (ChatRequest, ResponsesRequest, MessagesRequest)
_CLIENT_LEFT = 499


class Gateway:
    def __init__(self, settings: Settings, registry: Registry, services: Services) -> None:
        self.open_requests: set[Client] = set()
        self._loop = asyncio.get_running_loop()
        self._registry = registry
        self._services = services
        self._settings_of = lru_cache(maxsize=256)(lambda app: settings.of_app(app.settings))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, visit = Client(scope, receive, send, self._loop), Visit(self._services.observer.metrics)
        client.on_stream = visit.stream_opened
        self.open_requests.add(client)
        try:
            await self._serve(scope, client, visit)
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
            visit.ended(client.status)

    async def _serve(self, scope: Scope, client: Client, visit: Visit) -> None:
        route = route_of(scope["raw_path"])
        dialect = next((dialect for dialect in DIALECTS if route.plain.endswith(dialect.path_suffix)), None)
        visit.api = dialect.api if dialect else "other"
        app = self._app(route.app)
        visit.app = app.name
        if header(client.headers, b"upgrade").lower() == b"websocket":
            raise ProxyError(426, "websocket_not_supported", "client: toolmend has no WebSockets; use HTTP")
        settings = self._settings_of(app)
        url = upstream_url(settings.upstream, route.rest, scope["query_string"])
        exchange = Exchange(self._services, client, app, settings, url)
        if dialect and scope["method"] == "POST":
            await self._serve_model_request(exchange, dialect)
        else:
            has_body = header(client.headers, b"transfer-encoding") or header(client.headers, b"content-length")
            if not has_body:
                client.watch()
            await self._forward(exchange, scope["method"], client.chunks() if has_body else b"")

    def _app(self, name: str) -> App:
        if app := self._registry.apps.get(name):
            return app
        raise ProxyError(404, "unknown_app", f"client: there is no app {name[:64]!r}")

    async def _serve_model_request(self, exchange: Exchange, dialect: type[Request]) -> None:
        client, app = exchange.client, exchange.app
        exchange.body = await client.body()
        try:
            request = dialect(await client.decoded(exchange.body))
            offers = request.offers
        except (ValueError, RecursionError, ProxyError) as error:
            # What can't be read might still be answered with calls, so only enforcing refuses it.
            if exchange.settings.mode == "enforce" and not isinstance(error, ValueError):
                too_deep = ProxyError(400, "request_too_deep", "client: the request is nested too deeply")
                raise error if isinstance(error, ProxyError) else too_deep from None
            await self._forward(exchange, "POST", exchange.body)
            return
        notes = await self._services.notes.load(app.name, keys) if (keys := request.note_keys()) else {}
        request = request.resumed(notes)
        spent = request.spent_notes(notes)
        rules = Rulebook(request, offers, app.tools, exchange.settings) if offers else None
        if spent:
            await self._services.notes.forget(app.name, spent)
        try:
            await self._ask(exchange, request, rules)
        finally:
            # The provider never took the items that the note stood for.
            if spent and not exchange.accepted:
                await self._services.notes.save(app.name, {key: notes[key] for key in spent})

    async def _ask(self, exchange: Exchange, request: Request, rules: Rulebook | None) -> None:
        mode = rules.mode if rules else "off"
        if rules and mode == "enforce":
            request.require_enforceable()
            rules.request = with_rules(request, exchange.settings)
            await Driver(exchange, rules).run()
        elif rules and mode == "shadow":
            await run_in_shadow(exchange, rules)
        else:
            began = time.perf_counter()
            async with await exchange.send(request, readable=False) as response:
                await relay(response, exchange.client, request.new_stream(None).error)
            self._services.observer.metrics.upstream_took(exchange.app.name, request.api, time.perf_counter() - began)

    async def _forward(self, exchange: Exchange, method: str, content: bytes | AsyncIterator[bytes]) -> None:
        headers, timeout = exchange.headers(readable=False), exchange.settings.upstream_timeout
        async with await self._services.upstream.send(method, exchange.url, headers, content, timeout) as response:
            await relay(response, exchange.client)

    async def _fail(self, error: Exception, client: Client, visit: Visit) -> None:
        if isinstance(error, ClientLeft):
            visit.status = _CLIENT_LEFT
            return
        if isinstance(error, DatabaseUnavailable):
            error = ProxyError(503, "database_unavailable", "toolmend: the database is unavailable")
        if not isinstance(error, ProxyError):
            log_failure("a request failed inside toolmend", error, id=client.id)
            error = ProxyError(
                500, "internal_error", f"toolmend: internal error; see the log for {client.id}", final=True
            )
        elif error.status >= 500:
            log.warning(error.message, extra={"fields": {"id": client.id, "app": visit.app, "code": error.code}})
        if client.finished:
            return
        visit.status = error.status
        speaks_messages = visit.api == "messages" or (
            visit.api == "other" and header(client.headers, b"anthropic-version")
        )
        body = (MessagesRequest if speaks_messages else ChatRequest).error_body(error)
        if client.status:
            await client.fail(body)
        else:
            headers = [(b"content-type", b"application/json"), *[(b"x-should-retry", b"false")] * error.final]
            await client.respond(error.status, headers, envelope.dumps(body))
