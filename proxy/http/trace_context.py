"""Reads the caller's trace id, as W3C Trace Context defines it. That needs no tracing library."""

import re

from proxy.http.headers import Headers, header

_TRACEPARENT = re.compile(
    rb"""
    (?!ff) [0-9a-f]{2}
    - (?!0{32}) (?P<trace_id>[0-9a-f]{32})
    - (?!0{16}) [0-9a-f]{16}
    - [0-9a-f]{2}
    (?P<further_fields>-.*)?
    """,
    re.VERBOSE,
)


def trace_id_in(headers: Headers) -> str | None:
    """None if there is no valid `traceparent`."""
    value = header(headers, b"traceparent").strip()
    found = _TRACEPARENT.fullmatch(value) if value else None
    if found is None:
        return None
    if found["further_fields"] and value.startswith(b"00"):
        return None  # Only a later version may have more fields.
    return found["trace_id"].decode()
