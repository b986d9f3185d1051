"""Passes an upstream response to the client, byte for byte, as it comes."""

from collections.abc import Callable
from typing import Any

from proxy.http.client import Client
from proxy.http.headers import for_client, is_open_event_stream
from proxy.http.upstream import Response


async def relay(
    response: Response, client: Client, error_event: Callable[[Any], bytes] | None = None, start: bytes = b""
) -> None:
    """`error_event` is how a stream that breaks says so. `start` is what has been read of the body already."""
    if not is_open_event_stream(response.headers):
        error_event = None
    await client.start(response.status, for_client(response.headers), error_event)
    if start:
        await client.write(start)
    while chunk := await response.read():
        await client.write(chunk)
    await client.write(b"", last=True)
