"""One upstream request, and its response read into a neutral reply."""

import time
from dataclasses import dataclass
from typing import Any

from proxy.dialects import envelope
from proxy.dialects.base import MAX_REPLY_BYTES, NewScanner, Request, Stream
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.neutral import Reply, Turn
from proxy.dialects.sse import Splitter
from proxy.errors import bad_upstream_reply
from proxy.http.encodings import Decoder
from proxy.http.headers import header
from proxy.session.commands import Head


@dataclass(slots=True)
class NoReply(Exception):
    """Upstream answered, but with an error or with something that is not a reply. The client gets that as it is."""

    head: Head
    body: bytes

    def error(self) -> Any:
        try:
            return envelope.loads(self.body)
        except (ValueError, RecursionError):
            return {"error": {"message": f"upstream: status {self.head.status}", "code": "upstream_error"}}


class Attempt:
    """`stream` reads the response if that is streamed; otherwise `body` gathers it."""

    head: Head

    def __init__(self, request: Request, *, is_retry: bool) -> None:
        self.request = request
        self.is_retry = is_retry
        self.stream: Stream | None = None
        self.body = bytearray()
        self.reply: Reply | None = None
        self.size = 0
        """The bytes of the response so far, once decompressed."""
        self.is_over = False
        """Whether the rest of the response need not be read."""
        self.began = time.perf_counter()
        self._ended: float | None = None
        self._decoder: Decoder | None = None
        self._splitter = Splitter()
        self.failure: Exception | None = None
        self._released: list[bytes] = []
        self._unsplit = 0

    @property
    def seconds(self) -> float:
        return (self._ended or time.perf_counter()) - self.began

    @property
    def backlog(self) -> int:
        """How many bytes the next chunk may bring to be read at once."""
        return MAX_REPLY_BYTES if self._decoder else self._unsplit

    def begin(self, head: Head, new_scanner: NewScanner) -> None:
        self.head = head
        if self._is_streamed():
            self.stream = self.request.new_stream(new_scanner)
        if encoding := header(head.headers, b"content-encoding"):
            try:
                self._decoder = Decoder(encoding)
            except ValueError as error:
                self.fail(bad_upstream_reply(str(error)))

    def feed(self, chunk: bytes) -> bytes:
        """The events that may go to the client now. A failure waits for `read_reply`, so that they still do."""
        if self.is_over:
            return b""
        try:
            if self._decoder:
                self._decompress(self._decoder, chunk)
            else:
                self._take(chunk)
        except Exception as error:
            self.fail(error)
        return self._take_released()

    def end(self) -> bytes:
        """As `feed`, for a last event that upstream left open."""
        self._ended = time.perf_counter()
        if self.stream and not self.is_over:
            try:
                self._released += map(self.stream.feed, self._splitter.end())
            except Exception as error:
                self.fail(error)
        return self._take_released()

    def fail(self, error: Exception) -> None:
        self.failure = error
        self.is_over = True

    def read_reply(self) -> Reply:
        """Raises NoReply, StreamFailed or ProxyError."""
        if self.failure:
            raise self.failure
        try:
            self.reply = self.stream.reply() if self.stream else self._read_whole()
        except Exception as error:
            self.fail(error)
            raise
        return self.reply

    def _is_streamed(self) -> bool:
        if not 200 <= self.head.status < 300:
            return False
        kind = self._content_type
        if b"event-stream" in kind:
            return True
        # Some servers label a stream as plain text, or not at all.
        is_unlabelled = b"json" not in kind and b"html" not in kind
        return is_unlabelled and self.request.get("stream") is True

    @property
    def _content_type(self) -> bytes:
        return header(self.head.headers, b"content-type").lower()

    def _decompress(self, decoder: Decoder, chunk: bytes) -> None:
        try:
            for piece in decoder.feed(chunk):
                self._take(piece)
                if self.is_over:
                    return
        except ValueError as error:
            raise bad_upstream_reply(str(error)) from error

    def _take(self, piece: bytes) -> None:
        self.size += len(piece)
        if self.stream is None:
            if self.size > MAX_REPLY_BYTES:
                raise bad_upstream_reply(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
            self.body += piece
            return
        self._unsplit += len(piece)
        for event in self._splitter.feed(piece):
            self._unsplit = 0
            self._released.append(self.stream.feed(event))
            if self.stream.call_error:
                self.is_over = True
                return

    def _take_released(self) -> bytes:
        released = b"".join(self._released)
        self._released.clear()
        return released

    def _read_whole(self) -> Reply:
        body = bytes(self.body)
        is_bare_status = not body and self.head.status != 200
        if 200 <= self.head.status < 300 and not is_bare_status and (reply := self._parse(body)):
            return reply
        failure = NoReply(self.head, body)
        call_error = call_error_in(failure.error(), self.head.status)
        if call_error is None or self.request.tool_choice == "none":
            raise failure
        return Reply([Turn()], call_error=call_error)

    def _parse(self, body: bytes) -> Reply | None:
        try:
            return self.request.read_whole(body)
        except (ValueError, RecursionError):
            kind = "an HTML page" if b"html" in self._content_type else "something that is not JSON"
            raise bad_upstream_reply(f"answered with {kind}; check --upstream") from None
