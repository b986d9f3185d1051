"""On SIGTERM, fails the readiness probe and lets open requests finish before the server stops."""

import asyncio
import signal
import threading
from collections.abc import Callable
from typing import Any

from proxy.errors import ProxyError
from proxy.http.client import Client
from proxy.observe.logs import log


class Drain:
    def __init__(self, open_requests: set[Client], seconds: float) -> None:
        self.draining = False
        self._open_requests = open_requests
        self._seconds = seconds
        self._task: asyncio.Task[None] | None = None

    def install(self) -> None:
        """Goes in front of uvicorn's handler, which would close the port, and the probes with it, at once."""
        stop = signal.getsignal(signal.SIGTERM)
        if callable(stop) and threading.current_thread() is threading.main_thread():
            loop = asyncio.get_running_loop()
            signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self._begin, stop))

    def _begin(self, stop: Callable[..., Any]) -> None:
        if not self.draining:
            self.draining = True
            log.info("draining", extra={"fields": {"open_requests": len(self._open_requests)}})
            asyncio.get_running_loop().call_later(self._seconds, self._cut_off)
            self._task = asyncio.create_task(self._wait(set(self._open_requests), stop))

    async def _wait(self, clients: set[Client], stop: Callable[..., Any]) -> None:
        # Requests that come in meanwhile are served, and uvicorn waits for those.
        deadline = asyncio.get_running_loop().time() + self._seconds
        while clients & self._open_requests and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.05)
        stop(signal.SIGTERM, None)

    def _cut_off(self) -> None:
        for client in list(self._open_requests):
            client.interrupt(ProxyError(503, "shutting_down", "toolmend: shutting down; send the request again"))
