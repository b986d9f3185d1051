"""Runs a check where it can't stall other requests: on the spot if it is quick, otherwise in a spare process.

Nobody knows beforehand which check will run away. So each first gets a short try, in a lane that long checks never
hold, and only those that need more queue for the long lane.
"""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from proxy.core.model.budget import allowance, within_budget
from proxy.errors import ProxyError, shutting_down
from proxy.executor.lanes import Lane
from proxy.executor.spare import Job, SpareDied, SpareProcess
from proxy.executor.steps import in_steps
from tool_registry.budget import OverBudget

T = TypeVar("T")

log = logging.getLogger("toolmend.executor")

_SHORT_SECONDS = 0.25


class CheckExecutor:
    def __init__(self) -> None:
        self._short_lane = Lane(processes=1)
        self._long_lane = Lane(processes=2)
        self._idle: list[SpareProcess] = []
        self._busy: set[SpareProcess] = set()
        self._closed = False

    async def run(self, size: int, work: Callable[..., T], *arguments: Any) -> T:
        """One piece of work, on the spot if it is quick. Raises as `run_slow` does."""
        return await in_steps(self.run_slow, within_budget, size, work, *arguments)

    async def close(self) -> None:
        """Ends the spare processes. Checks that need one fail from now on."""
        self._closed = True
        for process in self._busy:
            process.kill()
        while self._idle:
            await self._idle.pop().stop()

    async def run_slow(self, size: int, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """The work may be started more than once, so it must have no effects.

        Raises OverBudget if it needs more CPU time than input of `size` bytes is allowed, and ProxyError if its
        process is lost.
        """
        short = Job(work, arguments, _SHORT_SECONDS)
        long = Job(work, arguments, allowance(size))
        try:
            with suppress(OverBudget):
                return await self._run_in(self._short_lane, size, short)
            return await self._run_in(self._long_lane, size, long)
        except SpareDied as death:
            # Once more. But a machine that loses processes is in no state to find a call too costly.
            with suppress(SpareDied, OverBudget):
                return await self._run_in(self._long_lane, size, long)
            raise ProxyError(503, "check_failed", f"toolmend: the process that checks calls {death}") from death

    async def _run_in(self, lane: Lane, size: int, job: Job) -> Any:
        try:
            async with lane.turn(size), self._process() as process:
                return await process.run(job)
        except SpareDied as death:
            if self._closed:
                raise shutting_down() from None
            log.warning(f"a spare process {death}")
            raise

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[SpareProcess]:
        if self._closed:
            raise shutting_down()
        self._idle = [process for process in self._idle if process.is_alive]
        process = self._idle.pop() if self._idle else await SpareProcess.start()
        self._busy.add(process)
        try:
            if self._closed:  # while it was starting
                process.kill()
            yield process
        finally:
            self._busy.remove(process)
            self._idle.append(process)
