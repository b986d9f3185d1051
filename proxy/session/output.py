"""The client's response: held back while calls are judged, or in shadow mode a mirror of upstream's."""

from collections.abc import Iterator

from proxy.dialects import envelope
from proxy.dialects.base import Request, Stream, StreamFailed
from proxy.dialects.call_errors import error_object
from proxy.dialects.neutral import Delivery
from proxy.errors import ProxyError
from proxy.http.headers import Headers, for_client, is_open_event_stream, with_content_type
from proxy.session.attempt import Attempt, NoReply
from proxy.session.commands import Begin, Command, Emit, EmitError, Remember
from proxy.session.failures import status_of

OUTCOME_HEADER = b"x-toolmend-outcome"
OUTCOMES_OF_ERRORS = {"tool_call_invalid": b"exhausted", "tool_call_denied": b"denied"}
Failure = NoReply | StreamFailed | ProxyError


class HeldOutput:
    """The first attempt's text streams. All else waits for the delivery."""

    reads_to_the_end = False

    def __init__(self) -> None:
        self._stream: Stream | None = None
        self._first_body = b""
        self._status = 200
        self._headers: Headers = []
        self._has_begun = False
        self._is_retrying = False
        self._is_ending = False

    @property
    def is_waiting(self) -> bool:
        """Whether a client that reads a stream hears nothing, because of us."""
        if self._stream is None or self._is_ending:
            return False
        return self._stream.holding or self._is_retrying

    def attempt_asked(self, attempt: Attempt) -> None:
        self._is_retrying = attempt.is_retry

    def attempt_began(self, attempt: Attempt) -> Iterator[Command]:
        self._headers = attempt.head.headers
        # An error that reports a bad call is answered with a reply of ours.
        if not attempt.is_retry and attempt.head.status < 300:
            self._status = attempt.head.status
        if attempt.stream and not attempt.is_retry:
            self._stream = attempt.stream
            yield from self._begin(attempt.stream)

    def to_emit(self, chunk: bytes, released: bytes) -> bytes:
        return b"" if self._is_retrying else released

    def attempt_ended(self) -> Iterator[Command]:
        yield from ()

    def first_reply_read(self, attempt: Attempt) -> None:
        self._first_body = bytes(attempt.body)
        came_as_error = attempt.reply is not None and attempt.reply.wire is None
        if came_as_error and self._stream is None and attempt.request.get("stream") is True:
            self._stream = attempt.request.new_stream(None)

    def keep_alive(self) -> Iterator[Command]:
        if self._stream and self.is_waiting:
            yield from self._begin(self._stream)
            yield Emit(self._stream.keep_alive())

    def deliver(self, request: Request, delivery: Delivery) -> Iterator[Command]:
        self._is_ending = True
        data = self._stream.finish(delivery) if self._stream else request.write_whole(delivery)
        # The next request may reach another replica the moment that the client has this reply.
        if continuations := request.continuations_of(delivery):
            yield Remember(continuations)
        if self._stream:
            yield from self._begin(self._stream)
            yield Emit(data or b"", last=True)
            return
        headers = self._headers
        if delivery.report:
            headers = with_content_type(headers, b"application/json")
        if delivery.outcome:
            # A toolmend further upstream may have set it too.
            headers = [pair for pair in headers if pair[0].lower() != OUTCOME_HEADER]
            headers.append((OUTCOME_HEADER, delivery.outcome.encode()))
        yield from _whole_response(self._status, headers, data or self._first_body)

    def fail(self, failure: Failure) -> Iterator[Command]:
        """Passes upstream's error on. Raises ProxyError for one that is toolmend's to word."""
        self._is_ending = True
        if isinstance(failure, ProxyError):
            raise failure
        if self._stream and self._has_begun:
            body = failure.error() if isinstance(failure, NoReply) else failure.body
            yield EmitError(self._stream.error(body), last=True, status=status_of(failure))
        elif isinstance(failure, NoReply):
            yield from _whole_response(failure.head.status, failure.head.headers, failure.body)
        else:
            cause = envelope.text_at(error_object(failure.body), "message")
            raise ProxyError(502, "upstream_error", f"upstream: {cause or 'the stream failed'}")

    def _begin(self, stream: Stream) -> Iterator[Command]:
        if not self._has_begun:
            self._has_begun = True
            headers = with_content_type(for_client(self._headers, decoded=True), b"text/event-stream")
            yield Begin(self._status, headers, stream.error)


class MirroredOutput(HeldOutput):
    """Upstream's bytes go on as they come, whatever the session makes of them."""

    reads_to_the_end = True

    def attempt_began(self, attempt: Attempt) -> Iterator[Command]:
        head = attempt.head
        error_event = attempt.request.new_stream(None).error if is_open_event_stream(head.headers) else None
        yield Begin(head.status, for_client(head.headers), error_event)

    def to_emit(self, chunk: bytes, released: bytes) -> bytes:
        return chunk

    def attempt_ended(self) -> Iterator[Command]:
        self._is_ending = True
        yield Emit(b"", last=True)

    def deliver(self, request: Request, delivery: Delivery) -> Iterator[Command]:
        yield from ()

    def fail(self, failure: Failure) -> Iterator[Command]:
        if not self._is_ending:
            yield from super().fail(failure)


def _whole_response(status: int, headers: Headers, body: bytes) -> Iterator[Command]:
    yield Begin(status, [*for_client(headers, decoded=True), (b"content-length", b"%d" % len(body))])
    yield Emit(body, last=True)
