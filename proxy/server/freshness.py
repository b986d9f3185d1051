"""Sees to it that a request is judged by every policy that was acknowledged before it came, on any worker.

A write is acknowledged only `FRESH_SECONDS` after its commit. So a registry that was read that recently has it.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from tool_registry.registry import FRESH_SECONDS, Registry
from tool_registry.storage.database import WAIT_SECONDS


class Freshness:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._reading: asyncio.Future[None] | None = None
        self._round: asyncio.Task[None] | None = None
        """All the requests that need the same reading wait for this, and share its timeout."""
        self._failed_at = 0.0
        # Its own, so that requests never wait behind other work for a thread.
        self._thread = ThreadPoolExecutor(1)

    async def ensure(self) -> None:
        """Once the database has failed, requests go by the last known registry until a chore reaches it again."""
        needed = time.monotonic() - FRESH_SECONDS
        while self._failed_at <= self._registry.read_at < needed:
            if self._round is None or self._round.done():
                self._round = asyncio.create_task(self._read())
            await asyncio.shield(self._round)

    async def _read(self) -> None:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.get_running_loop().run_in_executor(self._thread, self._registry.refresh)
        done, _ = await asyncio.wait([self._reading], timeout=WAIT_SECONDS)
        if not done or done.pop().exception():
            self._failed_at = time.monotonic()
