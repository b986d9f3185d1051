"""Runs the core's plain functions for a caller that must not wait on its own thread.

Each piece of work gets a short try on the spot. One that needs more stops the function, and is done elsewhere. Then
the function starts over, and is handed the results so far.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from proxy.core.model.budget import QUICK_BYTES, QUICK_SECONDS, runner
from tool_registry.budget import Budget, OverBudget

T = TypeVar("T")
RunSlow = Callable[[int, Callable[..., Any], tuple[Any, ...]], Awaitable[Any]]
Aside = Callable[..., Awaitable[Any]]


class _Slow(Exception):
    pass


async def in_steps(run_slow: RunSlow, function: Callable[..., T], *arguments: Any, aside: Aside | None = None) -> T:
    """`function` must ask for the same work each time. With `aside`, its own code runs in a thread too."""
    results: list[Any] = []
    position = 0

    def run(size: int, work: "Callable[..., Any]", given: "tuple[Any, ...]") -> Any:
        nonlocal position
        if position == len(results):
            if size > QUICK_BYTES:
                raise _Slow(size, work, given)
            try:
                with Budget(QUICK_SECONDS):
                    results.append(work(*given))
            except (OverBudget, RecursionError):
                raise _Slow(size, work, given) from None
        result = results[position]
        position += 1
        if result is OverBudget:
            raise OverBudget
        return result

    def from_the_start() -> T:
        nonlocal position
        position = 0
        token = runner.set(run)
        try:
            return function(*arguments)
        finally:
            runner.reset(token)

    while True:
        try:
            return await aside(from_the_start) if aside else from_the_start()
        except _Slow as slow:
            job = slow.args
        try:
            results.append(await run_slow(*job))
        except OverBudget:
            results.append(OverBudget)
