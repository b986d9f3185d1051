"""One upstream request, and its response read into a reply."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from proxy.core.model.reply import Reply, Turn
from proxy.dialects import envelope
from proxy.dialects.base import MAX_REPLY_BYTES, Request, Stream, StreamFailed
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.dialect import Dialect
from proxy.dialects.text_gate import NewScanner
from proxy.errors import ProxyError, bad_upstream_reply
from proxy.http.encodings import Decoder
from proxy.http.headers import Headers, header
from proxy.records import STREAM_ERROR, AttemptRecord


@dataclass(slots=True)
class NoReply(Exception):
    """Upstream answered, but with an error or with something that is not a reply. The client gets that as it is."""

    status: int
    headers: Headers
    body: bytes

    def error(self) -> Any:
        try:
            return envelope.loads(self.body)
        except (ValueError, RecursionError):
            return {"error": {"message": f"upstream: status {self.status}", "code": "upstream_error"}}


class Attempt:
    """`stream` reads the response if that is streamed; otherwise `body` gathers it."""

    status: int
    headers: Headers
    _content_type: bytes

    def __init__(self, dialect: Dialect, request: Request, *, is_retry: bool) -> None:
        self.request = request
        self.is_retry = is_retry
        self.stream: Stream | None = None
        self.body = bytearray()
        self.reply: Reply | None = None
        self.size = 0
        """The bytes of the response so far, once decompressed."""
        self.backlog = 0
        """How many bytes of a stream the next chunk may bring to be read at once."""
        self.is_over = False
        """Whether the rest of the response need not be read."""
        self._dialect = dialect
        self._is_between_events = False
        self.began = time.perf_counter()
        self._ended: float | None = None
        self._decoder: Decoder | None = None
        self._failure: Exception | None = None
        self._cause: str | None = None

    def begin(self, status: int, headers: Headers, new_scanner: NewScanner) -> None:
        self.status, self.headers = status, headers
        self._content_type = header(headers, b"content-type").lower()
        if 200 <= status < 300:
            self.stream = self.request.stream_for(self._content_type, new_scanner)
        if encoding := header(headers, b"content-encoding"):
            try:
                self._decoder = Decoder(encoding)
                self.backlog = MAX_REPLY_BYTES if self.stream else 0
            except ValueError as error:
                self._failure, self.is_over = bad_upstream_reply(str(error)), True

    def feed(self, chunk: bytes) -> bytes:
        """The events that may go to the client now. A failure waits for `read_reply`, so that they still do."""
        released: list[bytes] = []
        try:
            # Most chunks of a stream are one plain event.
            if self._is_between_events and self.stream and (plain := self.stream.take_plain(chunk)) is not None:
                self.size += len(chunk)
                if self.stream.call_error:
                    self.is_over, self._is_between_events = True, False
                return plain
            for piece in self._decompressed(chunk) if self._decoder else (chunk,):
                if self.is_over:
                    break
                self.size += len(piece)
                if self.stream is None:
                    if self.size > MAX_REPLY_BYTES:
                        raise bad_upstream_reply(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
                    self.body += piece
                    continue
                events = self.stream.splitter.feed(piece)
                if not self._decoder:
                    self.backlog = 0 if events else self.backlog + len(piece)
                for event in events:
                    released.append(self.stream.feed(event))
                    if self.stream.call_error:
                        self.is_over = True
                        break
        except Exception as error:
            self._failure, self.is_over = error, True
        self._is_between_events = chunk.endswith(b"\n\n") and not (self._decoder or self.is_over)
        return b"".join(released)

    def end(self) -> bytes:
        """As `feed`, for a last event that upstream left open."""
        self._ended = time.perf_counter()
        try:
            if self.stream and not self.is_over:
                return b"".join(map(self.stream.feed, self.stream.splitter.end()))
        except Exception as error:
            self._failure = error
        return b""

    def read_reply(self) -> Reply:
        """Raises NoReply, StreamFailed or ProxyError."""
        try:
            if self._failure:
                raise self._failure
        finally:
            # Its traceback refers back to the attempt, and the cycle would keep the request in memory.
            self._failure = None
        self.reply = reply = self.stream.reply() if self.stream else self._read_whole()
        if self.request.may_run_unseen_tools:
            for turn in reply.turns:
                turn.repeatable = False
        if reply.usage:
            reply.output_tokens = self._dialect.usage.output_tokens(reply.usage)
        return reply

    def blame(self, failure: NoReply | StreamFailed | ProxyError) -> None:
        """Notes how upstream let the attempt down, if it did."""
        if isinstance(failure, ProxyError):
            self._cause = failure.code
        elif isinstance(failure, StreamFailed):
            self._cause = STREAM_ERROR
        elif failure.status >= 400:
            self._cause = str(failure.status)
        elif self.is_retry:
            self._cause = "upstream_bad_reply"

    def record(self, first_model: str) -> AttemptRecord:
        record = AttemptRecord(
            self.began, (self._ended or time.perf_counter()) - self.began, self.is_retry, self._cause
        )
        if self.is_retry and self.request.model != first_model:
            record.retry_model = self.request.model
        if reply := self.reply:
            record.finishes = [turn.reason or turn.finish for turn in reply.turns]
            if reply.usage:
                record.tokens = self._dialect.usage.input_tokens(reply.usage), reply.output_tokens
        return record

    def _decompressed(self, chunk: bytes) -> Iterator[bytes]:
        assert self._decoder
        try:
            yield from () if self.is_over else self._decoder.feed(chunk)
        except ValueError as error:
            raise bad_upstream_reply(str(error)) from error

    def _read_whole(self) -> Reply:
        body = bytes(self.body)
        is_bare_status = not body and self.status != 200
        if 200 <= self.status < 300 and not is_bare_status:
            try:
                if reply := self.request.read_whole(body):
                    return reply
            except (ValueError, RecursionError):
                kind = "an HTML page" if b"html" in self._content_type else "something that is not JSON"
                raise bad_upstream_reply(f"answered with {kind}; check --upstream") from None

        call_error = call_error_in(NoReply(self.status, self.headers, body).error(), self.status)
        if call_error is None or self.request.tool_choice.mode == "none":
            raise NoReply(self.status, self.headers, body)
        return Reply([Turn()], call_error=call_error)
