"""Work on values, schemas and patterns may run away, so each piece of it has a limit on its time."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from tool_registry.budget import Budget, OverBudget

T = TypeVar("T")
Runner = Callable[[int, Callable[..., Any], tuple[Any, ...]], Any]

QUICK_SECONDS = 0.02
QUICK_BYTES = 128 * 1024
"""Work within these two may run on a thread that serves other requests."""
_SECONDS = 1.0
_BYTES_PER_SECOND = 128 * 1024


def allowance(size: int) -> float:
    """The CPU seconds for input of that many bytes."""
    return _SECONDS + size / _BYTES_PER_SECOND


def run_here(size: int, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        with Budget(allowance(size), isolated=True):
            return work(*arguments)
    except RecursionError:
        raise OverBudget from None


runner: ContextVar[Runner] = ContextVar("runner", default=run_here)
"""A caller that serves other requests meanwhile sets its own."""


def within_budget(size: int, work: Callable[..., T], *arguments: Any) -> T:
    """Raises OverBudget. The work may run in another process, and its result may be given out twice."""
    result: T = runner.get()(size, work, arguments)
    return result
