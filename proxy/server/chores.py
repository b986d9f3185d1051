"""What each worker does in the background. A failure is logged once, and the chore carries on."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead

from proxy.observe.logs import log, log_failure
from proxy.observe.metrics import SHARED_FOLDER
from tool_registry.errors import DatabaseUnavailable


class Chores:
    def __init__(self) -> None:
        self._stopping = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def every(self, seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        self._tasks.append(asyncio.create_task(self._repeat(seconds, name, chore)))

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    async def stop(self) -> None:
        """Lets chores that are under way finish: a thread can't be cancelled."""
        self._stopping.set()
        await asyncio.gather(*self._tasks)

    async def _repeat(self, seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        failing = False
        while not self.stopping:
            try:
                await chore()
                if failing:
                    log.info(f"{name} works again")
                failing = False
            except Exception as error:
                if not failing:
                    _log_failed(name, error)
                failing = True
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), seconds)


def _log_failed(name: str, error: Exception) -> None:
    if isinstance(error, DatabaseUnavailable):
        log.warning(f"{name} failed", extra={"fields": {"cause": str(error)}})
    else:
        log_failure(f"{name} failed", error)


def forget_dead_workers() -> None:
    """A killed worker's open streams, and its last word on the database, would otherwise count for ever."""
    if SHARED_FOLDER not in os.environ or os.name != "posix":
        return
    for path in Path(os.environ[SHARED_FOLDER]).glob("gauge_live*.db"):
        pid = int(path.stem.rpartition("_")[2])
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
