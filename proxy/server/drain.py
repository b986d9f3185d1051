"""On SIGTERM, fails the readiness probe and lets open requests finish before the server stops."""

import asyncio
import signal
import threading
from collections.abc import Callable
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from proxy.errors import shutting_down
from proxy.executor.checks import CheckExecutor
from proxy.http.client import Client
from proxy.observe.logs import log

# How long a client that was cut off has to read its error.
_PARTING_SECONDS = 0.3


class Drain:
    def __init__(self, open_requests: set[Client], executor: CheckExecutor, seconds: float) -> None:
        self._open_requests = open_requests
        self._executor = executor
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._deadline = 0.0
        self._cutting_off: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None

    @property
    def draining(self) -> bool:
        return self._cutting_off is not None

    def install(self) -> None:
        """Goes in front of uvicorn's handler, which would close the port, and the probes with it, at once."""
        stop = signal.getsignal(signal.SIGTERM)
        if callable(stop) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, lambda *_: self._loop.call_soon_threadsafe(self._on_sigterm, stop))

    def hang_up_in_the_end(self, transport: asyncio.Transport) -> None:
        """Merely closing a connection waits for its client to read what is buffered, which may be never."""
        self._begin()  # Ctrl-C goes straight to uvicorn.
        self._loop.call_at(self._deadline + _PARTING_SECONDS, transport.abort)

    def _on_sigterm(self, stop: Callable[..., Any]) -> None:
        if not self.draining:
            self._begin()
            self._stopping = asyncio.create_task(self._stop_after(set(self._open_requests), stop))

    def _begin(self) -> None:
        if not self.draining:
            log.info("draining", extra={"fields": {"open_requests": len(self._open_requests)}})
            self._deadline = self._loop.time() + self._seconds
            self._cutting_off = asyncio.create_task(self._cut_off())

    async def _stop_after(self, clients: set[Client], stop: Callable[..., Any]) -> None:
        # Requests that come in meanwhile are served, and uvicorn waits for those.
        while clients & self._open_requests and self._loop.time() < self._deadline:
            await asyncio.sleep(0.05)
        stop(signal.SIGTERM, None)

    async def _cut_off(self) -> None:
        await asyncio.sleep(self._seconds)
        for client in list(self._open_requests):
            client.interrupt(shutting_down())
        await self._executor.close()


class DrainedConnection(HttpToolsProtocol):
    """ASGI has no way to drop a connection, so each one reports to the drain when the server stops."""

    def shutdown(self) -> None:
        super().shutdown()
        self.app_state["drain"].hang_up_in_the_end(self.transport)
