"""Whose turn it is to use a spare process. A flood of like calls must not hold up the others."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Lane:
    """Checks of about one size queue behind each other, and so hold only one of the processes."""

    def __init__(self, processes: int) -> None:
        self._processes = asyncio.Semaphore(processes)
        self._queues: defaultdict[int, _TwoEndedQueue] = defaultdict(_TwoEndedQueue)

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        async with self._queues[size.bit_length()], self._processes:
            yield


class _TwoEndedQueue:
    """A lock that goes to its newest and its oldest waiter in turn: a newcomer skips a backlog, and nobody starves."""

    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._held = False
        self._newest_is_next = True

    async def __aenter__(self) -> None:
        if not self._held:
            self._held = True
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # Its turn had just come.
                self._pass_on()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._pass_on()

    def _pass_on(self) -> None:
        while self._waiting:
            turn = self._waiting.pop() if self._newest_is_next else self._waiting.popleft()
            if not turn.cancelled():
                self._newest_is_next = not self._newest_is_next
                turn.set_result(None)
                return
        self._held = False
