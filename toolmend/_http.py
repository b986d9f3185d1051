"""An HTTP client that an SDK takes for its own. It sends through the one that the SDK had, with all its settings.

The SDKs use `httpx2` or `httpx`, which have the same interface. So `http` is whichever of them the client is of.
"""

import sys
import time
import types
from collections.abc import AsyncIterator, Coroutine, Generator, Iterator
from datetime import timedelta
from functools import cache
from typing import Any

from proxy.errors import ProxyError
from proxy.http.headers import CALLER
from proxy.http.paths import dialect_by_headers, dialect_of, owner_of, plain_path
from proxy.http.routes import is_safe_by_body, require_no_call
from proxy.observe.logs import log
from proxy.session.serve import send_error, serve
from toolmend._host import PAUSE, ClientHost, Wrapping

# A client that signs in with a workload's identity fetches its token through the same HTTP client.
_SIGN_IN = "/oauth/token"


def wrapped_http_client(inner: Any, wrapping: Wrapping) -> Any:
    roots = [kind.__module__.partition(".")[0] for kind in type(inner).__mro__]
    http = sys.modules["httpx2" if "httpx2" in roots else "httpx"]
    client_class, async_client_class = _classes_for(http)
    # Its own transport is never used, so it opens no socket and loads no certificates.
    if isinstance(inner, http.AsyncClient):
        client = async_client_class(transport=http.AsyncBaseTransport(), timeout=inner.timeout, trust_env=False)
    else:
        client = client_class(transport=http.BaseTransport(), timeout=inner.timeout, trust_env=False)
    client.inner, client.wrapping, client.build_request = inner, wrapping, inner.build_request
    return client


class _Run:
    """A session that goes on only while the SDK reads, so it needs no thread and no task."""

    def __init__(self, host: ClientHost, session: Coroutine[Any, Any, None]) -> None:
        self.host = host
        self.is_over = False
        self._session = session
        self._is_running = False

    async def read(self) -> bytes:
        """Lets it run until it has something to send, or has ended."""
        self._is_running = True
        try:
            await self._until_pause()
        except BaseException:
            self.is_over = True
            raise
        finally:
            self._is_running = False
            if self.is_over:
                await self.close()
        data, self.host.client.unread = self.host.client.unread, b""
        return data

    async def close(self) -> None:
        """Another thread or task may be reading. That one then finds its connection closed, as it would unwrapped."""
        if self._is_running:
            await self.host.cut_off()
            return
        self.is_over = True
        self._session.close()
        await self.host.release(everything=True)

    @types.coroutine
    def _until_pause(self) -> Generator[Any, Any, None]:
        """As `await`, but it returns at our own pause. All else that the session waits for is the loop's."""
        resume, value = self._session.send, None
        while not self.is_over:
            try:
                awaited = resume(value)
            except StopIteration:
                self.is_over = True
                return
            if awaited is PAUSE:
                return
            try:
                resume, value = self._session.send, (yield awaited)
            except BaseException as interruption:
                resume, value = self._session.throw, interruption


def _run_for(client: Any, http: Any, request: Any, options: dict[str, Any]) -> _Run | None:
    """None for a request that goes to the SDK's own client as it is."""
    wrapping: Wrapping = client.wrapping
    method, path = request.method, request.url.path
    callers = [value for name, value in request.headers.raw if name.lower() == CALLER]
    request.headers.pop(CALLER.decode(), None)
    dialect = dialect_of("/" + request.url.path.strip("/").lower()) if method == "POST" else None
    refusal = None
    if dialect is None:
        if not wrapping.checker.is_guarded or path.endswith(_SIGN_IN):
            return None
        try:
            # `with_options` may have changed the base URL.
            is_under_base = path.startswith(f"{wrapping.base_path}/")
            plain = plain_path(
                path.removeprefix(wrapping.base_path) if is_under_base else path[max(path.find("/v1/"), 0) :]
            )
            require_no_call(method, plain, request.read() if is_safe_by_body(method, plain) else None)
            return None
        except ProxyError as error:
            refusal = error
    host = ClientHost(wrapping, http, client.inner, request, options, callers)

    async def session() -> None:
        try:
            if dialect is None:
                raise refusal or AssertionError
            await serve(host, dialect, await request.aread() if host.is_async else request.read())
        except ProxyError as error:
            if isinstance(error.__cause__, http.RequestError):
                raise error.__cause__ from None
            if error.code == "validator_failed":
                log.error(error.message, exc_info=error.__cause__)
            names = [(name.lower(), value) for name, value in request.headers.raw]
            await send_error(
                host.client,
                dialect or owner_of(path.removeprefix(wrapping.base_path)) or dialect_by_headers(names),
                error,
            )

    return _Run(host, session())


def _blocking(steps: Coroutine[Any, Any, Any]) -> Any:
    """The result of a coroutine that blocks where another would wait."""
    try:
        steps.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("it waited for a loop")


@cache
def _classes_for(http: Any) -> tuple[Any, Any]:
    class Body(http.SyncByteStream, http.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, run: _Run, start: bytes) -> None:
            self._run, self._start = run, start

        def __iter__(self) -> Iterator[bytes]:
            yield self._start
            while not self._run.is_over:
                yield _blocking(self._run.read())

        async def __aiter__(self) -> AsyncIterator[bytes]:
            yield self._start
            while not self._run.is_over:
                yield await self._run.read()

        def close(self) -> None:
            _blocking(self._run.close())

        async def aclose(self) -> None:
            await self._run.close()

    async def response_of(run: _Run, request: Any) -> Any:
        began = time.perf_counter()
        body, outbox = Body(run, await run.read()), run.host.client
        response = http.Response(outbox.status, headers=outbox.headers, stream=body, request=request)
        response.elapsed = timedelta(seconds=time.perf_counter() - began)
        return response

    class Client(http.Client):  # type: ignore[misc]
        def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            if self.is_closed:
                raise RuntimeError("Cannot send a request, as the client has been closed.")
            run = _run_for(self, http, request, options)
            if run is None:
                return self.inner.send(request, stream=stream, **options)
            response = _blocking(response_of(run, request))
            if not stream:
                response.read()
            return response

    class AsyncClient(http.AsyncClient):  # type: ignore[misc]
        async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            if self.is_closed:
                raise RuntimeError("Cannot send a request, as the client has been closed.")
            run = _run_for(self, http, request, options)
            if run is None:
                return await self.inner.send(request, stream=stream, **options)
            response = await response_of(run, request)
            if not stream:
                await response.aread()
            return response

    return Client, AsyncClient
