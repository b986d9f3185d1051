"""Sends up a model request whose reply has nothing to check. If upstream refuses it, it may still be healed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from proxy.dialects.base import Request
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.healing.refusals import STATUSES, Refusal
from proxy.http.client import QUICK_REQUEST_BYTES
from proxy.http.encodings import Decoder
from proxy.http.headers import header
from proxy.http.relay import relay
from proxy.http.upstream import Response
from proxy.server.exchange import Exchange

T = TypeVar("T")

_MAX_REFUSAL_BYTES = 2**20


class Forwarding:
    def __init__(self, exchange: Exchange, request: Request, healer: Healer) -> None:
        self._exchange = exchange
        self._request = request
        self._healer = healer

    async def run(self) -> None:
        request = self._request
        if self._healer.remembers:
            request = await self._aside(lambda: self._healer.first(self._request))
        with await self._exchange.send(request, readable=False) as response:
            if response.status not in STATUSES or not self._healer.is_on:
                await self._relay(response)
                return
            start = await _start_of(response)
            healed = await self._send_healed(_refusal(response, start))
            if healed is None:
                await self._relay(response, start)
                return
        with healed:
            await self._relay(healed)

    async def _send_healed(self, refusal: Refusal) -> Response | None:
        """None unless upstream takes the request this time."""
        request = await self._aside(lambda: self._healer.second(refusal))
        if request is None:
            return None
        with suppress(ProxyError):
            response = await self._exchange.send(request, readable=False)
            if response.status < 300:
                return response
            with response:
                self._healer.refused_again(_refusal(response, await _start_of(response)))
        return None

    async def _relay(self, response: Response, start: bytes = b"") -> None:
        if response.status < 300:
            self._healer.taken()
        await relay(response, self._exchange.client, self._request.new_stream(None).error, start)

    async def _aside(self, work: Callable[[], T]) -> T:
        if len(self._request.original) > QUICK_REQUEST_BYTES:
            return await asyncio.to_thread(work)
        return work()


async def _start_of(response: Response) -> bytes:
    start = bytearray()
    while len(start) < _MAX_REFUSAL_BYTES and (chunk := await response.read()):
        start += chunk
    return bytes(start)


def _refusal(response: Response, body: bytes) -> Refusal:
    """The client's own `accept-encoding` went up, so the error may be compressed."""
    if encoding := header(response.headers, b"content-encoding"):
        with suppress(ValueError):
            body = next(iter(Decoder(encoding).feed(body)), b"")
    return Refusal(response.status, body)
