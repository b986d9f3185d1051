"""The one way to the provider. Network errors become toolmend's own here.

httpx reads addresses and loads certificates. Requests go through aiohttp's pool, and aren't first built as httpx's:
to convert each request, response and chunk costs more than to check a call.
"""

import asyncio
import urllib.request
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import NamedTuple

import aiohttp
import httpx
from yarl import URL

from proxy.errors import ProxyError, bad_upstream_reply
from proxy.http.headers import Headers

Content = bytes | AsyncIterator[bytes]

_CONNECT_SECONDS = 10
# Below the 5 s after which uvicorn and Node close an idle connection, so that a stale one is rarely picked.
_IDLE_SECONDS = 4
_FITS_SOCKET_BUFFER = 64 * 1024
_CHUNK_BYTES = 16 * 1024
_ONLY_IF_THE_CLIENT_SENT_THEM = {"user-agent", "accept", "accept-encoding", "content-type"}
_FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class _Target(NamedTuple):
    url: URL
    host: str
    proxy: URL | None
    timeouts: aiohttp.ClientTimeout


class Response:
    def __init__(self, response: aiohttp.ClientResponse, target: _Target) -> None:
        self.status = response.status
        self.headers: Headers = [(name.lower(), value) for name, value in response.raw_headers]
        self._response = response
        self._content = response.content
        self._target = target
        self._loop = asyncio.get_running_loop()
        self._burst = memoryview(b"")
        self._waiting_since: float | None = None
        self._alarm: asyncio.TimerHandle | None = None
        # aiohttp would set a new timer for each event of a stream. One that looks at the clock costs far less.
        if response.connection and response.connection.protocol:
            response.connection.protocol.read_timeout = None
            response.connection.protocol.start_timeout()  # With none, this only drops the timer that is set.
            self._mind_the_silence()

    async def read(self) -> bytes:
        """The next chunk of the body, as upstream encoded it. Empty at its end."""
        if not self._burst:
            self._waiting_since = self._loop.time()
            try:
                chunk = await self._content.readany()
            except _FAILURES as error:
                raise _translated(error, self._target, answered=True) from error
            self._waiting_since = None
            if len(chunk) < _CHUNK_BYTES:
                return chunk
            self._burst = memoryview(chunk)
        # Much has come at once, so other requests get their turn between the pieces.
        await asyncio.sleep(0)
        piece, self._burst = self._burst[:_CHUNK_BYTES], self._burst[_CHUNK_BYTES:]
        return bytes(piece)

    def close(self) -> None:
        """Returns the connection to the pool, or cuts it if the body has not all arrived."""
        self._response.release()
        if self._alarm:
            self._alarm.cancel()

    def _mind_the_silence(self) -> None:
        """Only the time in `read` counts, since a slow client also holds upstream back."""
        left = self._target.timeouts.sock_read or 0
        if self._waiting_since is not None:
            left -= self._loop.time() - self._waiting_since
        if left > 0:
            self._alarm = self._loop.call_later(left, self._mind_the_silence)
        else:
            self._content.set_exception(TimeoutError())


class Upstream:
    def __init__(self) -> None:
        # No limit on connections, or streams would queue. No cookies, or one caller would get another's.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=httpx.create_ssl_context())
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_field_size=2**16,
            read_bufsize=2**16,
        )
        # Otherwise aiohttp sends a GET or DELETE again when the connection drops.
        self._session._retry_connection = False

    async def send(self, method: str, url: str, headers: Headers, content: Content, timeout: float) -> Response:
        target = _target(url, timeout)
        as_text = [(name.decode(), _as_text(value)) for name, value in headers]
        sending = self._session.request(
            method,
            target.url,
            headers=as_text,
            skip_auto_headers=_ONLY_IF_THE_CLIENT_SENT_THEM.difference(dict(as_text)) or None,
            data=content or None,
            allow_redirects=False,
            proxy=target.proxy,
            timeout=target.timeouts,
        )
        try:
            # The read timeout starts only once the body is out, and a stalled upstream may never take it.
            if isinstance(content, bytes) and len(content) > _FITS_SOCKET_BUFFER:
                async with asyncio.timeout(timeout):
                    return Response(await sending, target)
            return Response(await sending, target)
        except _FAILURES as error:
            raise _translated(error, target, answered=False) from error

    async def close(self) -> None:
        await self._session.close()


@lru_cache(maxsize=256)
def _target(url: str, timeout: float) -> _Target:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ProxyError(400, "invalid_path", "client: the path or query makes no valid URL") from error
    host = address.netloc.decode()
    # `connect` covers looking the host up, connecting and the handshake.
    timeouts = aiohttp.ClientTimeout(connect=min(timeout, _CONNECT_SECONDS), sock_read=timeout)
    return _Target(URL(str(address), encoded=True), host, _proxy_to(address.scheme, host), timeouts)


@lru_cache(maxsize=256)
def _proxy_to(scheme: str, host: str) -> URL | None:
    """aiohttp's own `trust_env` would take two threads for each request, and send what it finds in `.netrc`."""
    if urllib.request.proxy_bypass(host):
        return None
    proxies = urllib.request.getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address:
        return None
    return URL(address if "://" in address else f"http://{address}")


def _as_text(value: bytes) -> str:
    """aiohttp takes headers as text, and writes them as UTF-8."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def _translated(error: Exception, target: _Target, *, answered: bool) -> ProxyError:
    """Names the host alone: a library's own message may quote the query, and a key with it."""
    host, seconds = target.host, target.timeouts.sock_read
    match error:
        case aiohttp.ConnectionTimeoutError():
            return _unreachable(f"{host} can't be reached: connecting timed out")
        case TimeoutError():
            return ProxyError(504, "upstream_timeout", f"upstream: {host} was silent for {seconds:g} s")
        case aiohttp.ClientConnectorCertificateError():
            return _unreachable(f"{host} can't be reached: {_reason(error.certificate_error)}")
        case aiohttp.ClientConnectorError():
            return _unreachable(f"{host} can't be reached: {_reason(error.os_error)}")
        case aiohttp.ClientHttpProxyError():
            return _unreachable(f"the outgoing proxy gave no way to {host}")
        case aiohttp.ClientResponseError():
            return bad_upstream_reply(f"{host} answered with something that is not HTTP")
    moment = "in the middle of its reply" if answered else "before it answered"
    return ProxyError(502, "upstream_disconnected", f"upstream: {host} closed the connection {moment}")


def _unreachable(why: str) -> ProxyError:
    return ProxyError(502, "upstream_unreachable", f"upstream: {why}")


def _reason(failure: Exception) -> str:
    return getattr(failure, "strerror", None) or type(failure).__name__
