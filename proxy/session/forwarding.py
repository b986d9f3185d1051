"""Sends up a request whose reply has nothing to check. If upstream refuses it, it may still be healed."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from proxy.dialects.base import Request
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.healing.refusals import STATUSES, Refusal
from proxy.http.encodings import Decoder
from proxy.http.headers import for_client, header, is_open_event_stream
from proxy.records import AttemptRecord, Origin, RequestRecord
from proxy.session.host import Client, Host, Response

_MAX_REFUSAL_BYTES = 2**20


async def forward(host: Host, request: Request, healer: Healer, origin: Origin) -> None:
    began = time.perf_counter()
    attempts, refused_with = [], None
    try:
        response = await host.send(await host.aside_if(healer.remembers, healer.begin, request), readable=False)
        start = b""
        with closing(response):
            if response.status in STATUSES and healer.is_on:
                start = await read_body(response, _MAX_REFUSAL_BYTES)
                if taken := await _send_healed(host, healer, _refusal(response, start)):
                    response.close()
                    response, start = taken, b""
            if response.status < 300:
                healer.taken()
            elif response.status >= 400:
                refused_with = str(response.status)
            await relay(response, host.client, request.new_stream(None).error, start)
        attempts.append(AttemptRecord(began, time.perf_counter() - began))
    except ProxyError as error:
        refused_with = error.code
        raise
    finally:
        record = RequestRecord(origin, attempts, healer.record(), was_checked=False, refused_with=refused_with)
        record.lost_as, record.seconds = "upstream-failed" if refused_with else None, time.perf_counter() - began
        host.report(record)


async def relay(
    response: Response, client: Client, error_event: Callable[[Any], bytes] | None = None, start: bytes = b""
) -> None:
    """Byte for byte. `error_event` is how a stream that breaks says so, and `start` what has been read already."""
    with closing(response):
        if not is_open_event_stream(response.headers):
            error_event = None
        await client.start(response.status, for_client(response.headers), error_event)
        if start:
            await client.write(start)
        while chunk := await response.read():
            await client.write(chunk)
        await client.write(b"", last=True)


async def read_body(response: Response, limit: int) -> bytes:
    """It stops once it has more than `limit` bytes."""
    body = bytearray()
    while len(body) <= limit and (chunk := await response.read()):
        body += chunk
    return bytes(body)


async def _send_healed(host: Host, healer: Healer, refusal: Refusal) -> Response | None:
    """None unless upstream takes a healed request."""
    with suppress(ProxyError):
        while request := await host.aside(healer.after, refusal):
            response = await host.send(request, readable=False)
            if response.status < 300:
                return response
            with closing(response):
                refusal = _refusal(response, await read_body(response, _MAX_REFUSAL_BYTES))
    return None


def _refusal(response: Response, body: bytes) -> Refusal:
    """The client's own `accept-encoding` went up, so the error may be compressed."""
    if encoding := header(response.headers, b"content-encoding"):
        with suppress(ValueError):
            body = next(iter(Decoder(encoding).feed(body)), b"")
    return Refusal(response.status, body)
