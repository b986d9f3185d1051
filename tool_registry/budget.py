"""A limit on the CPU time of one check, so that no schema, pattern or value can stall the server."""

import time
from contextvars import ContextVar, Token

_TICKS_PER_LOOK = 32


class OverBudget(Exception):
    """The check needs more time than it was given."""


class Budget:
    """Work inside `with Budget(...)` calls `tick` as it goes.

    `isolated` says that the process serves no requests and can be killed, so work that cannot tick may run.
    """

    __slots__ = ("_deadline", "_seconds", "_ticks", "_token", "isolated")
    _token: "Token[Budget | None]"

    def __init__(self, seconds: float, *, isolated: bool = False) -> None:
        self._seconds = seconds
        # Reading this clock is a system call, and most checks are over before they need it.
        self._deadline: float | None = None
        self._ticks = 0
        self.isolated = isolated

    def __enter__(self) -> None:
        self._token = _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def tick(self) -> None:
        self._ticks += 1
        if self._ticks % _TICKS_PER_LOOK == 0:
            self.seconds_left()

    def seconds_left(self) -> float:
        now = time.thread_time()
        if self._deadline is None:
            self._deadline = now + self._seconds
        if now >= self._deadline:
            raise OverBudget
        return self._deadline - now


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def tick() -> None:
    if budget := _current.get():
        budget.tick()


def seconds_left() -> float | None:
    budget = _current.get()
    if budget is None:
        return None
    return budget.seconds_left()


def require_isolation() -> None:
    """Call before work that may be long and cannot be interrupted."""
    budget = _current.get()
    if budget and not budget.isolated:
        raise OverBudget
