"""Runs a check where it can't stall other requests: on the spot if it is quick, otherwise in a spare process."""

import signal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import anyio.to_process

from tool_registry.budget import Budget, OverBudget

T = TypeVar("T")

QUICK_SECONDS = 0.02
_QUICK_BYTES = 128 * 1024
_SLOW_SECONDS = 1.0
_SLOW_BYTES_PER_SECOND = 128 * 1024
_PROCESSES = 2


class CheckExecutor:
    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(_PROCESSES)

    async def run(self, size: int, work: Callable[..., T], *arguments: Any) -> T:
        """Raises OverBudget if the work needs more CPU time than input of `size` bytes is allowed."""
        if size <= _QUICK_BYTES:
            try:
                with Budget(QUICK_SECONDS):
                    return work(*arguments)
            except (OverBudget, RecursionError):
                pass
        seconds = _SLOW_SECONDS + size / _SLOW_BYTES_PER_SECOND
        try:
            return await anyio.to_process.run_sync(
                _isolated, seconds, work, *arguments, cancellable=True, limiter=self._limiter
            )
        except anyio.BrokenWorkerProcess as error:
            raise OverBudget from error


def _isolated(seconds: float, work: Callable[..., T], *arguments: Any) -> T:
    sys.setrecursionlimit(8000)
    # Work that never looks at its budget is ended by the timer's signal, along with this process.
    _limit_cpu(seconds + 1)
    try:
        with Budget(seconds, isolated=True):
            return work(*arguments)
    except (RecursionError, MemoryError):
        raise OverBudget from None
    finally:
        _limit_cpu(0)


def _limit_cpu(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
