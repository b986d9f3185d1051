"""Passes an upstream response to the client, byte for byte, as it comes."""

from collections.abc import Callable
from typing import Any

from proxy.http.client import Client
from proxy.http.headers import for_client
from proxy.http.upstream import Response


async def relay(
    response: Response,
    client: Client,
    error_event: Callable[[Any], bytes] | None = None,
    copy_to: Callable[[bytes], None] | None = None,
) -> None:
    """`error_event` is how a stream that breaks says so."""
    open_ended = not response.header(b"content-encoding") and not response.header(b"content-length")
    is_events = b"event-stream" in response.content_type and open_ended
    await client.start(response.status, for_client(response.headers), error_event if is_events else None)
    tail = b"\n\n"
    try:
        async for chunk in response.chunks():
            await client.write(chunk)
            tail = (tail + chunk[-4:])[-4:]
            if copy_to:
                copy_to(chunk)
    finally:
        # After half an event, ours would only be read as the rest of it.
        if not tail.endswith((b"\n\n", b"\r\n\r\n")):
            client.forgo_error_event()
    await client.write(b"", last=True)
