"""The proxied routes, as plain ASGI: which requests are checked, which are only forwarded, and how errors go out."""

import asyncio
import time
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from proxy.config.app_settings import AppSettings
from proxy.config.settings import Settings
from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.http.client import QUICK_REQUEST_BYTES, Client, ClientLeft
from proxy.http.headers import header
from proxy.http.paths import route_of, upstream_url
from proxy.http.relay import relay
from proxy.http.routes import is_safe_by_body, require_no_call, unchecked
from proxy.http.upstream import Content
from proxy.observe.logs import log, log_failure
from proxy.observe.metrics import Visit
from proxy.server.admission import admit
from proxy.server.driver import Driver
from proxy.server.exchange import Exchange, Services
from proxy.server.forwarding import Forwarding
from proxy.server.freshness import Freshness
from proxy.session.context import RequestContext
from proxy.session.events import Ended, Origin
from proxy.session.output import OUTCOME_HEADER, OUTCOMES_OF_ERRORS
from proxy.session.profiles import is_known_agent, with_profile
from proxy.session.session import Session
from proxy.session.stats import healing_ended
from tool_registry.apps import App
from tool_registry.catalog import catalog_of
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry

if TYPE_CHECKING:
    from proxy.observe.tracing.spans import RequestTrace

DIALECTS: tuple[type[Request], ...] = (ChatRequest, ResponsesRequest, MessagesRequest)
_CLIENT_LEFT = 499


class Gateway:
    def __init__(self, settings: Settings, registry: Registry, services: Services) -> None:
        self.open_requests: set[Client] = set()
        self._loop = asyncio.get_running_loop()
        self._registry = registry
        self._freshness = Freshness(registry)
        self._services = services
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """For the requests that come from now on."""
        self._settings_of = lru_cache(maxsize=256)(partial(_settings_of, settings))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, visit = Client(scope, receive, send, self._loop), Visit(self._services.metrics)
        client.on_stream = visit.stream_opened
        trace = self._begin_trace(scope, client)
        self.open_requests.add(client)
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
            status = visit.status or client.failed_as or client.status
            visit.ended(status)
            if trace:
                trace.end(visit.app, visit.api, status)

    def _begin_trace(self, scope: Scope, client: Client) -> "RequestTrace | None":
        if self._services.tracing is None:
            return None
        trace = self._services.tracing.begin(scope, client.id)
        client.trace_id = trace.id
        return trace

    async def _serve(self, scope: Scope, client: Client, visit: Visit, trace: "RequestTrace | None") -> None:
        route = route_of(scope["raw_path"])
        dialect = _dialect_of(route.plain)
        if dialect:
            visit.api = dialect.api
        await self._freshness.ensure()
        app = self._app(route.app)
        visit.app = app.name
        settings = self._settings_of(app, is_known_agent(header(client.headers, b"user-agent")))
        client.headers, query = admit(scope, route.plain, app.keys, settings.upstream)
        if header(client.headers, b"upgrade").lower() == b"websocket":
            raise ProxyError(426, "websocket_not_supported", "client: toolmend has no WebSockets; use HTTP")
        url = upstream_url(settings.upstream, route.rest, query)
        exchange = Exchange(self._services, client, app, settings, url)
        exchange.trace = trace
        if dialect and scope["method"] == "POST":
            await self._serve_model_request(exchange, dialect)
            return
        if exchange.is_guarded and is_safe_by_body(scope["method"], route.plain):
            body = await client.body()
            require_no_call(scope["method"], route.plain, _keys_of(await client.decoded(body)))
            await self._forward(exchange, scope["method"], body)
            return
        if exchange.is_guarded:
            require_no_call(scope["method"], route.plain)
        await self._forward(exchange, scope["method"], client.body_to_forward())

    def _app(self, name: str) -> App:
        if app := self._registry.apps.get(name):
            return app
        raise ProxyError(404, "unknown_app", f"client: there is no app {name[:64]!r}")

    async def _serve_model_request(self, exchange: Exchange, dialect: type[Request]) -> None:
        exchange.body = await exchange.client.body()
        request = await _read_request(exchange, dialect)
        if request is None:
            await self._forward(exchange, "POST", exchange.body)
        elif keys := request.continuation_keys():
            await self._continue(exchange, request, keys)
        else:
            await self._ask(exchange, request.resumed({}))

    async def _continue(self, exchange: Exchange, request: Request, keys: list[str]) -> None:
        """Asks on from a stored response, which may differ from what the client saw of it."""
        store, app = self._services.continuations, exchange.app.name
        continuations = await store.load(app, keys)
        request = request.resumed(continuations)
        spent = request.spent_continuations(continuations)
        if spent:
            await store.forget(app, spent)
        try:
            await self._ask(exchange, request)
        finally:
            # The provider never took the items that they stood for.
            if spent and not exchange.accepted:
                await store.save(app, {key: continuations[key] for key in spent})

    async def _ask(self, exchange: Exchange, request: Request) -> None:
        app, settings = exchange.app, exchange.settings
        context = RequestContext.of(request, catalog_of(app), settings)
        client = exchange.client
        origin = Origin(client.id, app.name, request.api, request.model, settings.journal, client.trace_id)
        healer = Healer(self._services.healings, settings, request)
        if context:
            driving = Driver(exchange, Session(context, origin, self._services.strict_tools, healer)).run()
            # As a task of its own, a stream wakes for each event without waking all of its callers.
            await (asyncio.create_task(driving) if request.get("stream") is True else driving)
            return
        began = time.perf_counter()
        try:
            await Forwarding(exchange, request, healer).run()
        finally:
            if healed := healing_ended(origin, healer):
                exchange.tell(Ended([], None, [], healed))
        self._services.metrics.upstream_took(app.name, request.api, time.perf_counter() - began)

    async def _forward(self, exchange: Exchange, method: str, content: Content) -> None:
        with await exchange.send_up(method, exchange.url, exchange.headers(readable=False), content) as response:
            await relay(response, exchange.client)

    async def _fail(self, error: Exception, client: Client, visit: Visit) -> None:
        if isinstance(error, ClientLeft):
            visit.status = _CLIENT_LEFT
            return
        problem = _logged(error, client, visit.app)
        if client.finished:
            return
        visit.status = problem.status
        body = _error_dialect(visit.api, client).error_body(problem)
        if client.status:
            await client.fail(body)
            return
        headers = [(b"content-type", b"application/json")]
        if problem.final:
            headers.append((b"x-should-retry", b"false"))
        if problem.code in OUTCOMES_OF_ERRORS:
            headers.append((OUTCOME_HEADER, OUTCOMES_OF_ERRORS[problem.code]))
        await client.respond(problem.status, headers, envelope.dumps(body))


def _settings_of(settings: Settings, app: App, from_known_agent: bool) -> AppSettings:
    return with_profile(settings.of_app(app.settings), from_known_agent=from_known_agent)


def _dialect_of(path: str) -> type[Request] | None:
    for dialect in DIALECTS:
        if path.endswith(dialect.path_suffix):
            return dialect
    return None


def _keys_of(body: bytes) -> list[str] | None:
    try:
        return list(envelope.fields(body or b"{}"))
    except (ValueError, RecursionError):
        return None


async def _read_request(exchange: Exchange, dialect: type[Request]) -> Request | None:
    """None for a body that is only to be forwarded."""
    try:
        body = await exchange.client.decoded(exchange.body)
        if len(body) > QUICK_REQUEST_BYTES:
            return await asyncio.to_thread(_parse, dialect, body, exchange.is_guarded)
        return _parse(dialect, body, exchange.is_guarded)
    except ValueError:
        if exchange.is_guarded:
            raise ProxyError(400, "invalid_request", "client: the body must be a JSON object, in UTF-8") from None
        return None
    except ProxyError:
        # What can't be read might still be answered with calls, so enforcing refuses it.
        if exchange.settings.mode == "enforce" or exchange.is_guarded:
            raise
        return None


def _parse(dialect: type[Request], body: bytes, is_guarded: bool) -> Request:
    try:
        request = dialect(body)
        request.offers  # noqa: B018  # Read now, where their faults are the client's.
    except RecursionError:
        raise ProxyError(400, "request_too_deep", "client: the request is nested too deeply") from None
    if is_guarded and (key := request.respelt_key()):
        raise ProxyError(400, "invalid_request", f"client: write the key {key!r} in lower case")
    if is_guarded and request.is_fetched_later:
        raise unchecked("a background response that is not streamed is fetched by GET, which is not checked")
    return request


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


def _error_dialect(api: str, client: Client) -> type[Request]:
    is_anthropic = api == "other" and header(client.headers, b"anthropic-version")
    return MessagesRequest if api == "messages" or is_anthropic else ChatRequest
