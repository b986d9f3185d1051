"""Shadow mode: the reply goes to the client as it comes, and a copy is checked afterwards."""

import time
from contextlib import suppress

from proxy.dialects.base import MAX_REPLY_BYTES, StreamFailed
from proxy.dialects.neutral import Reply
from proxy.dialects.sse import Splitter
from proxy.errors import ProxyError
from proxy.http.encodings import Decoder
from proxy.http.relay import relay
from proxy.http.upstream import Response
from proxy.loop import attempt
from proxy.loop.examining import Examiner
from proxy.loop.exchange import Exchange
from proxy.loop.negotiation import Slot
from proxy.loop.rulebook import Rulebook
from proxy.loop.tally import Tally
from proxy.observe.logs import log_failure


class _Copy:
    """Reads along. Whatever goes wrong here, the client's reply must not suffer."""

    def __init__(self, response: Response, rules: Rulebook) -> None:
        self._response = response
        self._request = rules.request
        self._stream = (
            rules.request.new_stream(rules.new_scanner) if attempt.is_stream(response, rules.request) else None
        )
        self._splitter = Splitter()
        self._body = bytearray()
        self._decoder: Decoder | None = None
        with suppress(ValueError):
            self._decoder = Decoder(response.header(b"content-encoding"))

    def feed(self, chunk: bytes) -> None:
        try:
            for piece in self._decoder.feed(chunk) if self._decoder else ():
                if self._stream is None:
                    self._body += piece
                    if len(self._body) > MAX_REPLY_BYTES:
                        raise ValueError
                elif not self._stream.call_error:
                    for event in self._splitter.feed(piece):
                        self._stream.feed(event)
        except Exception as error:
            self._decoder = None
            if not isinstance(error, ProxyError | StreamFailed | ValueError):
                log_failure("a reply could not be read in shadow mode", error)

    def reply(self) -> Reply | None:
        with suppress(ProxyError, StreamFailed, attempt.NoReply):
            if self._decoder and self._stream:
                for event in self._splitter.end():
                    self._stream.feed(event)
                return self._stream.reply()
            if self._decoder:
                return attempt.read_whole(self._response, bytes(self._body), self._request)
        return None


async def run_in_shadow(exchange: Exchange, rules: Rulebook) -> None:
    request, began = rules.request, time.perf_counter()
    tally = Tally.of(exchange.client.id, exchange.app.name, rules)
    async with await exchange.send(request) as response:
        copy = _Copy(response, rules)
        await relay(response, exchange.client, request.new_stream(None).error, copy.feed)
    reply, ended = copy.reply(), time.perf_counter()
    tally.add_attempt(ended - began, reply.usage if reply else None, is_retry=False)
    turns = await Examiner(rules, exchange.services.executor).examine(reply) if reply else []
    tally.check_seconds = time.perf_counter() - ended
    calls = [item for turn in turns for item in (*turn.calls, *turn.observed)]
    exchange.services.observer.exchange_ended(tally, [Slot(c.offer, [c], outcome=c.verdict.outcome) for c in calls])
