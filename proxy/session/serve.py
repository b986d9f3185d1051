"""Takes a request to a route that is checked, and sees that the client gets its answer."""

from contextlib import nullcontext, suppress

from proxy.core.check.results import Result, fruitless
from proxy.core.model.context import Context
from proxy.dialects import envelope
from proxy.dialects.base import MAX_CONTINUED, Request
from proxy.dialects.dialect import Dialect
from proxy.dialects.latest import latest_results
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.http.routes import unchecked
from proxy.records import Origin
from proxy.session.caller import read_caller
from proxy.session.forwarding import forward, relay
from proxy.session.host import QUICK_REQUEST_BYTES, Client, Host
from proxy.session.output import OUTCOME_HEADER
from proxy.session.session import Session
from proxy.session.shortcut import try_shortcut

_OUTCOMES_OF_ERRORS = {"tool_call_invalid": b"exhausted", "tool_call_denied": b"denied", "tool_call_held": b"held"}


async def serve(host: Host, dialect: Dialect, body: bytes) -> None:
    """`body` is no longer compressed. Raises ProxyError for the caller to `send_error`."""
    checker = host.checker
    try:
        request, results = await host.aside_if(len(body) > QUICK_REQUEST_BYTES, _read, host, dialect, body)
    except (ValueError, ProxyError) as error:
        await forward_unread(host, error)
        return

    # A stored response may differ from what the client saw of it.
    keys = request.continuation_keys()
    continuations = await host.recall(keys[:MAX_CONTINUED]) if keys else {}
    request = request.resumed(continuations)
    spent = request.spent_continuations(continuations)
    if spent:
        await host.forget(spent)

    healer = Healer(host.healings, host.settings, dialect, request, checker.tools)
    client, settings = host.client, host.settings
    origin = Origin(
        client.id, host.app_name, dialect.name, request.model, settings.journal, client.trace_id, settings.mode
    )
    origin.offered, origin.results, origin.registered = request.offers, results, checker.tools.tools
    if results:
        origin.history_hash = hash(bytes(request.fields[dialect.history_key]))
    origin.may_call = request.offers is not None and request.tool_choice.mode != "none"
    try:
        context = checker.context_for(request.prompt())
        if context and checker.tools and host.callers:
            # Where nothing is enforced, a request fares as it would with no proxy.
            with nullcontext() if checker.is_guarded else suppress(ProxyError):
                context.caller = read_caller(host.callers)
        if context is None:
            await forward(host, request, healer, origin)
        elif request.is_streamed:
            await host.by_itself(Session(host, dialect, request, context, healer, origin).run())
        elif not _may_take_the_shortcut(host, dialect, context, healer):
            await Session(host, dialect, request, context, healer, origin).run()
        elif begun := await try_shortcut(host, dialect, request, context, origin):
            await Session(host, dialect, request, context, healer, origin, begun).run()
    finally:
        # The provider never took the items that they stood for.
        if spent and not healer.was_taken:
            await host.remember({key: continuations[key] for key in spent})


async def forward_unread(host: Host, cause: ValueError | ProxyError) -> None:
    """What can't be read might still be answered with calls, so under a policy it is refused."""
    if isinstance(cause, ProxyError) and (host.checker.is_guarded or host.settings.mode == "enforce"):
        raise cause
    if host.checker.is_guarded:
        raise ProxyError(400, "invalid_request", "client: the body must be a JSON object, in UTF-8") from None
    await relay(await host.send(None, readable=False), host.client)


async def send_error(client: Client, dialect: Dialect, error: ProxyError) -> None:
    body = dialect.error_body(error)
    if client.status:
        await client.fail(body)
        return
    data = envelope.dumps(body)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(data))]
    if error.final:
        headers.append((b"x-should-retry", b"false"))
    if error.code in _OUTCOMES_OF_ERRORS:
        headers.append((OUTCOME_HEADER, _OUTCOMES_OF_ERRORS[error.code]))
    await client.start(error.status, headers)
    await client.write(data, last=True)


def _read(host: Host, dialect: Dialect, body: bytes) -> tuple[Request, list[Result]]:
    is_guarded = host.checker.is_guarded
    try:
        request = dialect.read_request(body, host.url)
        request.offers  # noqa: B018  # Read now, where their faults are the client's.
    except RecursionError:
        raise ProxyError(400, "request_too_deep", "client: the request is nested too deeply") from None
    if is_guarded and (key := request.respelt_key()):
        raise ProxyError(400, "invalid_request", f"client: write the key {key!r} in lower case")
    if is_guarded and request.is_fetched_later:
        raise unchecked("a background response that is not streamed is fetched by GET, which is not checked")
    if not host.counts_results:
        return request, []
    history, unseen = latest_results(dialect, request)
    return request, fruitless(history, unseen) if unseen else []


def _may_take_the_shortcut(host: Host, dialect: Dialect, context: Context, healer: Healer) -> bool:
    """Only where a session would send the request as it is."""
    is_changed = host.settings.strict or host.settings.inject_rules or healer.remembers
    return dialect.mere_calls is not None and context.mode == "enforce" and not (is_changed or host.checker.is_guarded)
