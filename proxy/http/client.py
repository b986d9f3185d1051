"""The client's side of one proxied request."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from starlette.types import Receive, Scope, Send

from proxy.errors import ProxyError
from proxy.http.encodings import Decoder
from proxy.http.headers import Headers, header, is_stream, stamped
from proxy.http.trace_context import trace_id_in

MAX_REQUEST_BYTES = 64 * 2**20
_JOINED_ON_THE_SPOT = 2**20
_INFLATED_AT_ONCE = 2**16


class ClientLeft(Exception):
    pass


class Client:
    """`status` is 0 until the response has started. `interruption` says why the task was cancelled, if we did it."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, loop: asyncio.AbstractEventLoop) -> None:
        # With the time first, the journal's index on ids grows only at its end.
        self.id = f"{time.time_ns() // 1_000_000:011x}{random.getrandbits(52):013x}"
        self.headers: Headers = scope["headers"]
        self._first_values: dict[bytes, bytes] = dict(reversed(self.headers))
        self.trace_id = trace_id_in(self.headers) if b"traceparent" in self._first_values else None
        self.status = 0
        self.failed_as = 0
        """The status of the error with which a stream ended."""
        self.written_at = 0.0
        """By the loop's clock."""
        self.finished = False
        self.interruption: Exception | None = None
        self.on_stream: Callable[[], None] | None = None
        self._tail = b"\n\n"
        self._event_ends: tuple[bytes, ...] = (b"\n\n", b"\r\n\r\n")
        self._has_more_body = True
        self._receive = receive
        self._send = send
        self._loop = loop
        self._task = asyncio.current_task(loop)
        self._watching: asyncio.Task[None] | None = None
        self._error_event: Callable[[Any], bytes] | None = None

    def header(self, name: bytes) -> bytes:
        """As the client sent it."""
        return self._first_values.get(name, b"")

    def body_to_forward(self) -> bytes | AsyncIterator[bytes]:
        """As it arrives, and so of any size."""
        if self.header(b"transfer-encoding") or self.header(b"content-length"):
            return self._chunks()
        self._has_more_body = False
        return b""

    async def body(self) -> bytes:
        declared = self.header(b"content-length")
        if declared.isdigit() and int(declared) > MAX_REQUEST_BYTES:
            raise _too_large()
        pieces, size = [], 0
        while self._has_more_body:
            pieces.append(await self._read())
            size += len(pieces[-1])
            if size > MAX_REQUEST_BYTES:
                raise _too_large()
        return pieces[0] if len(pieces) == 1 else await _joined(pieces, size)

    async def decoded(self, body: bytes) -> bytes:
        encoding = self.header(b"content-encoding")
        if not encoding:
            return body
        try:
            decoder = Decoder(encoding)
        except ValueError as error:
            raise ProxyError(415, "unsupported_encoding", f"client: {error}") from error
        try:
            plain = await _inflated(decoder, body)
        except ValueError as error:
            raise ProxyError(400, "invalid_encoding", f"client: {error}") from error
        if not decoder.is_complete:
            raise ProxyError(400, "invalid_encoding", "client: the compressed body is cut off")
        return plain

    def interrupt(self, reason: Exception) -> None:
        if self.finished or self.interruption:
            return
        if self._task and self._task is not asyncio.current_task():
            self.interruption = reason
            self._task.cancel()

    def close(self) -> None:
        self.finished = True
        if self._watching:
            self._watching.cancel()
            self._watching = None

    async def start(self, status: int, headers: Headers, error_event: Callable[[Any], bytes] | None = None) -> None:
        # So the whole replies of one turn of the loop are all checked, and then all sent: the CPU's caches stay warm.
        if error_event is None:
            await asyncio.sleep(0)
        self.status, self._error_event = status, error_event
        headers = stamped(headers, self.id.encode())
        if error_event and b"event-stream" not in header(headers, b"content-type").lower():
            self._event_ends = (b"\n",)
        if self.on_stream and (error_event or is_stream(headers)):
            self.on_stream()
            headers.append((b"x-accel-buffering", b"no"))
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, data: bytes, *, last: bool = False) -> None:
        """Waits while the client is behind, which in turn slows the upstream."""
        self.written_at = self._loop.time()
        self._tail = data if len(data) >= 4 else self._tail[-4:] + data
        if last:
            self.close()
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    async def fail(self, error_body: Any) -> None:
        """Ends a response that has begun. With no way to say why, it stays unfinished, and the connection is cut."""
        # After half an event, ours would only be read as the rest of it.
        if self._error_event and not self.finished and self._tail.endswith(self._event_ends):
            await self.write(self._error_event(error_body), last=True)

    async def _chunks(self) -> AsyncIterator[bytes]:
        while self._has_more_body:
            yield await self._read()

    async def _read(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            self.interrupt(ClientLeft())
            raise ClientLeft
        self._has_more_body = message.get("more_body", False)
        piece: bytes = message.get("body", b"")
        return piece

    def watch(self) -> bool:
        """From now on, a client that leaves ends the work on its request. False while its body is still unread."""
        if not (self._has_more_body or self.finished):
            self._watching = self._loop.create_task(self._wait_for_disconnect())
        return not self._has_more_body

    async def _wait_for_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.interrupt(ClientLeft())


def _too_large() -> ProxyError:
    return ProxyError(413, "request_too_large", f"client: the request is larger than {MAX_REQUEST_BYTES >> 20} MiB")


async def _inflated(decoder: Decoder, body: bytes) -> bytes:
    pieces, size = [], 0
    for start in range(0, len(body), _INFLATED_AT_ONCE):
        for piece in decoder.feed(body[start : start + _INFLATED_AT_ONCE]):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_REQUEST_BYTES:
                raise _too_large()
            await asyncio.sleep(0)
    return await _joined(pieces, size)


async def _joined(pieces: list[bytes], size: int) -> bytes:
    if size > _JOINED_ON_THE_SPOT:
        return await asyncio.to_thread(b"".join, pieces)
    return b"".join(pieces)
