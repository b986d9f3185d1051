"""The one way to the provider. Network errors become toolmend's own here."""

import asyncio
import urllib.request
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any, Self

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from proxy.errors import ProxyError, bad_upstream_reply
from proxy.http.headers import Headers

_CONNECT_SECONDS = 10
# Below the 5 s after which uvicorn and Node close an idle connection, so that a stale one is rarely picked.
_IDLE_SECONDS = 4
_FITS_SOCKET_BUFFER = 64 * 1024
_FAILURES = (httpx.TransportError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

_url = lru_cache(maxsize=256)(httpx.URL)


class Response:
    def __init__(self, response: httpx.Response, timeout: float) -> None:
        self.status = response.status_code
        self.headers: Headers = [(name.lower(), value) for name, value in response.headers.raw]
        self._stream: Any = response.stream
        self._url = response.request.url
        self._timeout = timeout

    async def chunks(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                yield chunk
        except _FAILURES as error:
            raise _translated(error, self._url, self._timeout, answered=True) from error

    async def close(self) -> None:
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Upstream:
    def __init__(self) -> None:
        # No limit on connections, or streams would queue. No cookies, or one caller would get another's.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=httpx.create_ssl_context())
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), max_field_size=2**16, read_bufsize=2**16
        )
        # Otherwise aiohttp sends a GET or DELETE again when the connection drops.
        self._session._retry_connection = False
        self._transport = lru_cache(maxsize=256)(self._new_transport)

    async def send(
        self, method: str, url: str, headers: Headers, content: bytes | AsyncIterator[bytes], timeout: float
    ) -> Response:
        try:
            target = _url(url)
        except httpx.InvalidURL as error:
            raise ProxyError(400, "invalid_path", "client: the path or query makes no valid URL") from error
        limits = {"connect": min(timeout, _CONNECT_SECONDS), "read": timeout}
        if isinstance(content, bytes):
            # Given a stream, httpx leaves Host and Content-Length to aiohttp, which works them out anyway.
            stream = httpx.ByteStream(content)
            request = httpx.Request(method, target, headers=headers, stream=stream, extensions={"timeout": limits})
            request.read()
        else:
            request = httpx.Request(method, target, headers=headers, content=content, extensions={"timeout": limits})
        sending = self._transport(target.scheme, target.netloc).handle_async_request(request)
        try:
            # The read timeout starts only once the body is out, and a stalled upstream may never take it.
            if isinstance(content, bytes) and len(content) > _FITS_SOCKET_BUFFER:
                async with asyncio.timeout(timeout):
                    return Response(await sending, timeout)
            return Response(await sending, timeout)
        except _FAILURES as error:
            raise _translated(error, target, timeout, answered=False) from error

    async def close(self) -> None:
        await self._session.close()

    def _new_transport(self, scheme: str, netloc: bytes) -> AiohttpTransport:
        proxies = {} if urllib.request.proxy_bypass(netloc.decode()) else urllib.request.getproxies()
        address = proxies.get(scheme) or proxies.get("all")
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}") if address else None
        # The session's connector verifies certificates. This only spares loading them a second time.
        return AiohttpTransport(client=self._session, proxy=proxy, verify=False)


def _translated(error: Exception, url: httpx.URL, timeout: float, *, answered: bool) -> ProxyError:
    """Names the host alone: a library's own message may quote the query, and a key with it."""
    host, cause = url.netloc.decode(), error.__cause__ or error
    if isinstance(cause, aiohttp.ConnectionTimeoutError):
        return ProxyError(502, "upstream_unreachable", f"upstream: {host} can't be reached: connecting timed out")
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return ProxyError(504, "upstream_timeout", f"upstream: {host} was silent for {timeout:g} s")
    if isinstance(cause, aiohttp.ClientConnectorError):
        failure = (
            cause.certificate_error if isinstance(cause, aiohttp.ClientConnectorCertificateError) else cause.os_error
        )
        reason = getattr(failure, "strerror", None) or type(failure).__name__
        return ProxyError(502, "upstream_unreachable", f"upstream: {host} can't be reached: {reason}")
    if isinstance(error, httpx.ProxyError):
        return ProxyError(502, "upstream_unreachable", f"upstream: the outgoing proxy gave no way to {host}")
    if isinstance(error, aiohttp.ClientResponseError):
        return bad_upstream_reply(f"{host} answered with something that is not HTTP")
    moment = "in the middle of its reply" if answered else "before it answered"
    return ProxyError(502, "upstream_disconnected", f"upstream: {host} closed the connection {moment}")
