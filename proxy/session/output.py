"""The client's response. The first attempt's text streams, and all else waits for the delivery."""

from proxy.dialects.base import Request, Stream, StreamFailed
from proxy.dialects.call_errors import error_object
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import text_at
from proxy.errors import ProxyError
from proxy.http.headers import Headers, for_client, is_open_event_stream, with_content_type, with_header
from proxy.session.attempt import Attempt, NoReply
from proxy.session.host import Host

OUTCOME_HEADER = b"x-toolmend-outcome"


class Output:
    """In shadow mode it `is_mirror`: upstream's bytes go on as they come, whatever the session makes of them."""

    def __init__(self, host: Host, *, is_mirror: bool) -> None:
        self.is_mirror = is_mirror
        self.is_waiting = False
        """For a retry, a check or an approval."""
        self._host = host
        self._client = host.client
        self._stream: Stream | None = None
        self._first_body: bytes | bytearray = b""
        self._status = 200
        self._headers: Headers = []
        self._is_ending = False

    async def attempt_began(self, attempt: Attempt) -> None:
        self._headers = headers = attempt.headers
        if self.is_mirror:
            error_event = attempt.request.new_stream(None).error if is_open_event_stream(headers) else None
            await self._client.start(attempt.status, for_client(headers), error_event)
        # An error that reports a bad call is answered with a reply of ours.
        elif not attempt.is_retry and attempt.status < 300:
            self._status = attempt.status
            if attempt.stream:
                self._stream = attempt.stream
                self._host.keep_alive(self._beat)
                await self._start_stream(attempt.stream)

    def first_reply_read(self, attempt: Attempt) -> None:
        self._first_body = attempt.body
        came_as_error = attempt.reply is not None and attempt.reply.wire is None
        if came_as_error and self._stream is None and attempt.request.is_streamed and not self.is_mirror:
            self._stream = attempt.request.new_stream(None)
            self._host.keep_alive(self._beat)

    def ending_for(self, request: Request, delivery: Delivery) -> bytes:
        """All that the client has yet to get."""
        self._is_ending = True
        if self._stream:
            return self._stream.finish(delivery)
        return request.write_whole(delivery) or bytes(self._first_body)

    async def deliver(self, data: bytes, delivery: Delivery) -> None:
        if self._stream:
            await self._start_stream(self._stream)
            await self.finish(data)
            return
        headers = self._headers
        if delivery.report:
            headers = with_content_type(headers, b"application/json")
        if delivery.outcome:
            # A toolmend further upstream may have set it too.
            headers = with_header(headers, OUTCOME_HEADER, delivery.outcome.encode())
        await self._respond(self._status, headers, data)

    async def finish(self, data: bytes) -> None:
        self._is_ending = True
        await self._client.write(data, last=True)

    async def fail(self, failure: NoReply | StreamFailed | ProxyError) -> None:
        """Passes upstream's error on. Raises ProxyError for one that is toolmend's to word."""
        if self.is_mirror and self._is_ending:
            return
        self._is_ending = True
        if isinstance(failure, ProxyError):
            raise failure
        if self._stream and self._client.status:
            body = failure.error() if isinstance(failure, NoReply) else failure.body
            self._client.failed_as = failure.status if isinstance(failure, NoReply) and failure.status >= 400 else 502
            await self.finish(self._stream.error(body))
        elif isinstance(failure, NoReply):
            await self._respond(failure.status, failure.headers, failure.body)
        else:
            cause = text_at(error_object(failure.body), "message")
            raise ProxyError(502, "upstream_error", f"upstream: {cause or 'the stream failed'}")

    async def _beat(self) -> None:
        """Only where the client hears nothing because of us."""
        if self._stream and not self._is_ending and (self._stream.holding or self.is_waiting):
            await self._start_stream(self._stream)
            await self._client.write(self._stream.keep_alive())

    async def _start_stream(self, stream: Stream) -> None:
        if not self._client.status:
            headers = with_content_type(for_client(self._headers, decoded=True), stream.content_type)
            await self._client.start(self._status, headers, stream.error)

    async def _respond(self, status: int, headers: Headers, body: bytes) -> None:
        await self._client.start(status, [*for_client(headers, decoded=True), (b"content-length", b"%d" % len(body))])
        await self._client.write(body, last=True)
