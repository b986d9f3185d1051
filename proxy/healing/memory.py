"""What each upstream and model has been seen to need. Nothing is known for good, since servers get fixed."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cachetools import LRUCache

from proxy.dialects.rewrites.healings import Healing

_MAX_TARGETS = 1000
_NAMED_SECONDS = 3600
_GUESSED_SECONDS = 600


class _Lesson(NamedTuple):
    until: float = 0
    is_trusted: bool = False


class HealingMemory:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lessons: LRUCache[int, dict[Healing, _Lesson]] = LRUCache(_MAX_TARGETS)
        # Sessions heal requests in threads.
        self._lock = threading.Lock()

    @property
    def is_empty(self) -> bool:
        return not self._lessons

    def trusted(self, target: int) -> frozenset[Healing]:
        now = self._clock()
        return frozenset(row for row, lesson in self._of(target).items() if lesson.is_trusted and now < lesson.until)

    def helped(self, target: int, rows: Iterable[Healing], *, were_named: bool, may_be_chance: bool = False) -> None:
        """What `may_be_chance` is trusted only if it has helped a short time before."""
        now, known = self._clock(), self._of(target)
        until = now + (_NAMED_SECONDS if were_named else _GUESSED_SECONDS)
        lessons = {row: _Lesson(until, not may_be_chance or now < known.get(row, _Lesson()).until) for row in rows}
        self._note(target, lessons)

    def forget(self, target: int, rows: Iterable[Healing]) -> None:
        self._note(target, dict.fromkeys(rows, _Lesson()))

    def _of(self, target: int) -> dict[Healing, _Lesson]:
        with self._lock:
            return self._lessons.get(target, {})

    def _note(self, target: int, lessons: dict[Healing, _Lesson]) -> None:
        with self._lock:
            self._lessons[target] = self._lessons.get(target, {}) | lessons
