"""Which headers pass between the client and the upstream."""

import time
from email.utils import formatdate
from functools import lru_cache

Headers = list[tuple[bytes, bytes]]

CALLER = b"x-toolmend-caller"
_VIA = b"1.1 toolmend"
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer".split()
) | {b"transfer-encoding", b"upgrade"}
_OF_THE_BODY = frozenset(
    (b"content-length", b"content-encoding", b"content-md5", b"content-digest", b"digest", b"etag")
)
_NOT_FOR_UPSTREAM = _HOP_BY_HOP | {b"host", b"expect", CALLER}
_NOT_WHEN_DECODED = _HOP_BY_HOP | _OF_THE_BODY
_NOT_WHEN_REWRITTEN = _NOT_FOR_UPSTREAM | _OF_THE_BODY | {b"idempotency-key"}


def header(headers: Headers, name: bytes) -> bytes:
    for key, value in headers:
        if key == name:
            return value
    return b""


def for_upstream(headers: Headers, *, readable: bool = False, rewritten: bool = False) -> Headers:
    """`readable` asks for a reply that is not compressed. `rewritten` says that the body is no longer the client's."""
    kept = _with_via(_without(headers, _NOT_WHEN_REWRITTEN if rewritten else _NOT_FOR_UPSTREAM))
    if readable:
        return with_header(kept, b"accept-encoding", b"identity")
    return kept


def for_another_body(headers: Headers) -> Headers:
    """Those of a request that still hold for a further one, with other content."""
    return _without(headers, _NOT_WHEN_REWRITTEN)


def for_client(headers: Headers, *, decoded: bool = False) -> Headers:
    """`decoded` says that the body is no longer upstream's."""
    return _without(headers, _NOT_WHEN_DECODED if decoded else _HOP_BY_HOP)


def stamped(headers: Headers, request_id: bytes) -> Headers:
    """With what every proxied response has. Upstream's own `Date` stays."""
    present = dict(headers)
    if b"via" in present or b"x-toolmend-id" in present:
        kept = _with_via(with_header(headers, b"x-toolmend-id", request_id))
    else:
        kept = [*headers, (b"x-toolmend-id", request_id), (b"via", _VIA)]
    if b"date" not in present:
        kept.append(date_header())
    return kept


def date_header() -> tuple[bytes, bytes]:
    return b"date", _http_date(int(time.time()))


def is_stream(headers: Headers) -> bool:
    kind = header(headers, b"content-type").lower()
    return b"event-stream" in kind or b"ndjson" in kind


def is_open_event_stream(headers: Headers) -> bool:
    """Whether an event of ours could be added to the body."""
    if header(headers, b"content-encoding") or header(headers, b"content-length"):
        return False
    return is_stream(headers)


def with_content_type(headers: Headers, content_type: bytes) -> Headers:
    if header(headers, b"content-type").startswith(content_type):
        return headers
    return with_header(headers, b"content-type", content_type)


def with_header(headers: Headers, name: bytes, value: bytes) -> Headers:
    """In place of any of that name."""
    kept = [pair for pair in headers if pair[0] != name]
    kept.append((name, value))
    return kept


def _with_via(headers: Headers) -> Headers:
    """May change the list that it is given."""
    if not header(headers, b"via"):
        headers.append((b"via", _VIA))
        return headers
    earlier = [value for name, value in headers if name == b"via"]
    return with_header(headers, b"via", b", ".join([*earlier, _VIA]))


@lru_cache(maxsize=1)
def _http_date(seconds: int) -> bytes:
    return formatdate(seconds, usegmt=True).encode()


def _without(headers: Headers, dropped: frozenset[bytes]) -> Headers:
    for key, value in headers:
        if key == b"connection" and value not in (b"keep-alive", b"close"):
            dropped |= {name.strip() for name in value.lower().split(b",")}
    return [pair for pair in headers if pair[0] not in dropped]
