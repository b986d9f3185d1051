"""The loop: ask, examine, ask again while the decider says so, deliver. Whole and streamed replies share it."""

import asyncio
import time

from proxy.dialects import envelope
from proxy.dialects.base import Request, Stream, StreamFailed
from proxy.dialects.call_errors import error_object
from proxy.dialects.neutral import Delivery, Reply
from proxy.errors import ProxyError
from proxy.http.headers import Headers, for_client
from proxy.loop import attempt
from proxy.loop.attempt import NoReply
from proxy.loop.decide import Decider
from proxy.loop.examining import Examined, Examiner
from proxy.loop.exchange import Exchange
from proxy.loop.rulebook import Rulebook
from proxy.loop.tally import Tally

KEEP_ALIVE_SECONDS = 4.0


class Driver:
    def __init__(self, exchange: Exchange, rules: Rulebook) -> None:
        self._exchange = exchange
        self._client = exchange.client
        self._rules = rules
        self._examiner = Examiner(rules, exchange.services.executor)
        self._tally = Tally.of(exchange.client.id, exchange.app.name, rules)
        self._stream: Stream | None = None
        """What writes to the client, if the reply is streamed."""
        self._headers: Headers = []
        self._body = b""
        self._keeping_alive: asyncio.Task[None] | None = None

    async def run(self) -> None:
        decider, delivered = None, False
        try:
            reply = await self._first_attempt()
            decider = Decider(self._rules, reply, await self._examine(reply))
            while request := decider.next_request():
                await self._retry(request, decider)
            await self._deliver(decider.delivery())
            delivered = True
        except NoReply as failure:
            await self._pass_on(failure)
        except StreamFailed as failure:
            await self._pass_on_event(failure)
        finally:
            self._stop_keep_alives()
            slots = decider.first_calls(delivered=delivered) if decider else []
            self._exchange.services.observer.exchange_ended(self._tally, slots)

    async def _first_attempt(self) -> Reply:
        plain, settings, strict_tools = self._rules.request, self._rules.settings, self._exchange.services.strict_tools
        # The strict form's nulls come out again only of calls that may be changed.
        if settings.strict and self._rules.enforces_all:
            self._rules.request = strict_tools.applied(plain, settings)
        try:
            return await self._ask(self._rules.request, first=True)
        except NoReply as failure:
            if self._rules.request is plain or failure.response.status not in (400, 422):
                raise
        self._rules.request = plain
        reply = await self._ask(plain, first=True)
        strict_tools.refused(plain, settings)
        return reply

    async def _retry(self, request: Request, decider: Decider) -> None:
        self._keep_alive()
        try:
            reply = await self._ask(request, first=False)
        except NoReply as failure:
            if failure.response.status not in (400, 413):
                raise
            decider.retry_was_refused()
        else:
            decider.take(reply, await self._examine(reply))

    async def _ask(self, request: Request, *, first: bool) -> Reply:
        began, reply = time.perf_counter(), None
        try:
            async with await self._exchange.send(request) as response:
                self._headers = response.headers
                if attempt.is_stream(response, request):
                    stream = request.new_stream(self._rules.new_scanner)
                    if first:
                        await self._open_stream(stream)
                    # As a task of its own, it wakes for each event without waking all of its callers.
                    reading = attempt.read_stream(response, stream, self._relay if first else None)
                    reply = await asyncio.create_task(reading)
                else:
                    body = await attempt.read_body(response)
                    reply = attempt.read_whole(response, body, request)
                    if first:
                        self._body = body
                        if reply.wire is None and request.get("stream") is True:
                            self._stream = request.new_stream(None)
            return reply
        finally:
            self._tally.add_attempt(time.perf_counter() - began, reply.usage if reply else None, is_retry=not first)

    async def _examine(self, reply: Reply) -> list[Examined]:
        began = time.perf_counter()
        turns = await self._examiner.examine(reply)
        self._tally.check_seconds += time.perf_counter() - began
        return turns

    async def _open_stream(self, stream: Stream) -> None:
        self._stream = stream
        await self._client.start_events(for_client(self._headers, decoded=True), stream.error)

    async def _relay(self, data: bytes) -> None:
        if data:
            await self._client.write(data)
        if not self._keeping_alive and self._stream and self._stream.holding:
            self._keep_alive()

    def _keep_alive(self) -> None:
        if self._stream and not self._keeping_alive:
            self._keeping_alive = asyncio.create_task(self._send_keep_alives(self._stream))

    def _stop_keep_alives(self) -> None:
        if self._keeping_alive:
            self._keeping_alive.cancel()
            # A cancelled task refers back to us, and the cycle would keep the request in memory.
            self._keeping_alive = None

    async def _send_keep_alives(self, stream: Stream) -> None:
        while True:
            written = self._client.written
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            if self._client.written == written:
                if not self._client.status:
                    await self._open_stream(stream)
                await self._client.write(stream.keep_alive())

    async def _deliver(self, delivery: Delivery) -> None:
        request = self._rules.request
        if self._stream:
            self._stop_keep_alives()
            if not self._client.status:
                await self._open_stream(self._stream)
            data = self._stream.finish(delivery)
        else:
            data = request.write_whole(delivery) or self._body
        # The next request may reach another replica the moment that the client has this reply.
        if notes := request.notes_on(delivery):
            await self._exchange.services.notes.save(self._exchange.app.name, notes)
        if self._stream:
            await self._client.write(data, last=True)
        else:
            headers = for_client(self._headers, decoded=True, content_type=b"application/json" * bool(delivery.report))
            await self._client.respond(200, headers, data)

    async def _pass_on(self, failure: NoReply) -> None:
        if self._client.status:
            await self._client.fail(failure.error())
        else:
            await self._client.respond(failure.response.status, for_client(self._headers, decoded=True), failure.body)

    async def _pass_on_event(self, failure: StreamFailed) -> None:
        if self._client.status:
            await self._client.fail(failure.body)
        else:
            cause = envelope.text_at(error_object(failure.body), "message")
            raise ProxyError(502, "upstream_error", f"upstream: {cause or 'the stream failed'}")
