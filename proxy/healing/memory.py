"""What each upstream and model has been seen to need. Nothing is known for good, since servers get fixed."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cachetools import LRUCache

from proxy.dialects.rewrites.healings import Healing, Healings

_MAX_TARGETS = 1000
_NAMED_SECONDS = 3600
_GUESSED_SECONDS = 600
_SUSPECT_SECONDS = 24 * 3600


class _Lesson(NamedTuple):
    trusted_until: float = 0
    suspect_until: float = 0


class HealingMemory:
    """A trusted healing is applied at once. A suspect one only joins in when a request is healed anyway."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lessons: LRUCache[int, dict[Healing, _Lesson]] = LRUCache(_MAX_TARGETS)
        # Sessions heal large requests in threads.
        self._lock = threading.Lock()

    def trusted(self, target: int) -> Healings:
        if target not in self._lessons:
            return frozenset()
        now = self._clock()
        return frozenset(healing for healing, lesson in self._of(target).items() if now < lesson.trusted_until)

    def suspects(self, target: int) -> Healings:
        now = self._clock()
        return frozenset(healing for healing, lesson in self._of(target).items() if now < lesson.suspect_until)

    def trust(self, target: int, healings: Iterable[Healing], *, were_named: bool) -> None:
        now = self._clock()
        seconds = _NAMED_SECONDS if were_named else _GUESSED_SECONDS
        self._note(target, healings, _Lesson(now + seconds, now + _SUSPECT_SECONDS))

    def suspect(self, target: int, healings: Iterable[Healing]) -> None:
        self._note(target, healings, _Lesson(suspect_until=self._clock() + _GUESSED_SECONDS))

    def forget(self, target: int, healings: Iterable[Healing]) -> None:
        self._note(target, healings, _Lesson())

    def _of(self, target: int) -> dict[Healing, _Lesson]:
        with self._lock:
            return self._lessons.get(target, {})

    def _note(self, target: int, healings: Iterable[Healing], lesson: _Lesson) -> None:
        with self._lock:
            self._lessons[target] = self._lessons.get(target, {}) | dict.fromkeys(healings, lesson)
