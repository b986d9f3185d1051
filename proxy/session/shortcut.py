"""The commonest exchange: a whole reply whose calls are all plainly valid goes out as it came, with no session.

Anything else is handed to a session, together with what has been read of it. So this can only save time.
"""

import time

from proxy.core.model.context import Context
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.errors import ProxyError
from proxy.http.headers import for_client
from proxy.records import AttemptRecord, Origin, RequestRecord
from proxy.session.host import Host, Response
from proxy.session.output import OUTCOME_HEADER

_MAX_BYTES = 32 * 1024


class Begun:
    """A first attempt that is under way. It reads as upstream's response would, from its start."""

    def __init__(self) -> None:
        self.began = time.perf_counter()
        self.response: Response | None = None
        self.read_so_far = b""
        self.failure: ProxyError | None = None

    def resumed(self) -> Response:
        if self.response is None:
            raise self.failure or AssertionError
        self.status, self.headers = self.response.status, self.response.headers
        return self

    def close(self) -> None:
        assert self.response
        self.response.close()

    async def read(self) -> bytes:
        chunk, self.read_so_far = self.read_so_far, b""
        if not chunk and self.failure:
            raise self.failure
        assert self.response
        return chunk or await self.response.read()


async def try_shortcut(
    host: Host, dialect: Dialect, request: Request, context: Context, origin: Origin
) -> Begun | None:
    """None once the client has its reply."""
    request = request.enforceable()
    begun = Begun()
    try:
        begun.response = response = await host.send(request)
        headers, by_name = response.headers, dict(response.headers)
        if response.status != 200 or b"json" not in by_name.get(b"content-type", b"") or b"content-encoding" in by_name:
            return begun
        while chunk := await response.read():
            begun.read_so_far += chunk
            if len(begun.read_so_far) > _MAX_BYTES:
                return begun
    except ProxyError as error:
        begun.failure = error
        return begun
    except BaseException:
        if begun.response:
            begun.response.close()
        attempt = AttemptRecord(begun.began, time.perf_counter() - begun.began)
        host.report(RequestRecord(origin, [attempt], lost_as="client-left"))
        raise

    answered, body = time.perf_counter(), begun.read_so_far
    found = dialect.mere_calls(request, body) if dialect.mere_calls else None
    if found is None:
        return begun
    calls, usage = found
    tokens = (dialect.usage.input_tokens(usage), dialect.usage.output_tokens(usage)) if usage else ()
    ends = host.checker.pass_untouched(calls, tokens[1] if tokens else 0, context)
    if ends is None:
        return begun

    response.close()
    now = time.perf_counter()
    attempt = AttemptRecord(begun.began, answered - begun.began, False, None, None, tokens, ("tool_calls",))
    record = RequestRecord(
        origin, [attempt], None, True, ends, begun.began, now - begun.began, answered, now - answered
    )
    # A toolmend further upstream may have set the outcome too.
    headers = for_client(headers, decoded=True)
    if OUTCOME_HEADER in by_name:
        headers = [pair for pair in headers if pair[0] != OUTCOME_HEADER]
    try:
        await host.client.start(200, [*headers, (OUTCOME_HEADER, b"valid"), (b"content-length", b"%d" % len(body))])
        await host.client.write(body, last=True)
    except BaseException:
        record.lost_as = "client-left"
        for end in ends:
            end.ending, end.outcome = "client-left", "exhausted"
        raise
    finally:
        host.report(record)
    return None
