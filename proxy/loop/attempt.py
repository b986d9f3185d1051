"""One upstream request, read to its end as a neutral reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from proxy.dialects import envelope
from proxy.dialects.base import MAX_REPLY_BYTES, Request, Stream
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.neutral import Reply, Turn
from proxy.dialects.sse import Splitter
from proxy.errors import bad_upstream_reply
from proxy.http.upstream import Response


@dataclass(slots=True)
class NoReply(Exception):
    """Upstream answered, but with an error or with something that is not a reply. The client gets that as it is."""

    response: Response
    body: bytes

    def error(self) -> Any:
        try:
            return envelope.loads(self.body)
        except (ValueError, RecursionError):
            return {"error": {"message": f"upstream: status {self.response.status}", "code": "upstream_error"}}


def is_stream(response: Response, request: Request) -> bool:
    kind = response.content_type
    # Some servers label a stream as plain text, or not at all.
    unlabelled = b"json" not in kind and b"html" not in kind and request.get("stream") is True
    return response.status == 200 and (b"event-stream" in kind or unlabelled)


async def read_stream(response: Response, stream: Stream, relay: Callable[[bytes], Awaitable[None]] | None) -> Reply:
    splitter = Splitter()
    async for chunk in response.decoded():
        out: list[bytes] = []
        try:
            for event in splitter.feed(chunk):
                out.append(stream.feed(event))
                if stream.call_error:
                    return stream.reply()
        finally:
            if relay:
                await relay(b"".join(out))
    tail = b"".join(map(stream.feed, splitter.end()))
    if relay and tail:
        await relay(tail)
    return stream.reply()


def read_whole(response: Response, body: bytes, request: Request) -> Reply:
    failure = NoReply(response, body)
    if 200 <= response.status < 300:
        try:
            if reply := request.read_whole(body):
                return reply
        except (ValueError, RecursionError):
            kind = "an HTML page" if b"html" in response.content_type else "something that is not JSON"
            raise bad_upstream_reply(f"answered with {kind}; check --upstream") from None
    if request.tool_choice != "none" and (call_error := call_error_in(failure.error())):
        return Reply([Turn()], call_error=call_error)
    raise failure


async def read_body(response: Response) -> bytes:
    pieces, size = [], 0
    async for piece in response.decoded():
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_REPLY_BYTES:
            raise bad_upstream_reply(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
    return b"".join(pieces)
