"""Decides, as a reply streams, how much of its text can no longer be part of a leak."""

from collections import deque

from proxy.core.model.names import Names
from proxy.core.read.leaks.cursor import Cursor, Stop
from proxy.core.read.leaks.markup import opens_with_fenced_markup
from proxy.core.read.leaks.notation import read_bare
from proxy.core.read.lenient import Cut

# One `feed` does a few milliseconds of work at most. Text that it did not reach waits for the next, or for the end.
_CHUNK = 512
_STEPS_PER_FEED = 256
_STEPS_PER_CHUNK = 4
_MAX_PLAIN = 256 * 1024
# Undecided text is read again from its start: always while it is short, then as it grows by a quarter, then never.
_SHORT = 256
_MAX_UNDECIDED = 2048


class Scanner:
    """Of the characters that it was fed, the first `released` may go to the app, and `held` must wait."""

    def __init__(self, names: Names, *, bare: bool) -> None:
        self.released = 0
        self.held = 0
        self.in_call = False
        self._names = names
        self._bare = bare
        self._cursor = Cursor(names, final=False)
        self._unread: deque[str] = deque()
        self._holds_to_the_end = False
        self._undecided = 0
        self._draft_at: int | None = None

    def pass_plain(self, text: str) -> bool:
        """Takes the text only if it can be released at a glance."""
        if self.held or len(text) > _MAX_PLAIN or not self._cursor.pass_plain(text):
            return False
        self.released += len(text)
        return True

    def feed(self, text: str) -> None:
        if self.pass_plain(text):
            return
        self.held += len(text)
        if self._holds_to_the_end:
            return

        cursor = self._cursor
        self._unread.extend(text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK))
        last_step = cursor.steps + _STEPS_PER_FEED
        while self._unread and cursor.steps < last_step and not self._holds_to_the_end:
            chunk = self._unread.popleft()
            # Plain text takes no step, or a fast stream of large events would fall ever further behind.
            has_read_all = cursor.at == len(cursor.text)
            if not (has_read_all and cursor.pass_plain(chunk)):
                self._scan(chunk)

        first_held = self._open_draft()
        if first_held is None:
            # Space before an opening call leaves with it.
            first_held = cursor.opened_at if cursor.around.at_opening else cursor.position
        self.held -= first_held - self.released
        self.released = first_held

    def _scan(self, chunk: str) -> None:
        cursor = self._cursor
        cursor.extend(chunk)
        cursor.steps += _STEPS_PER_CHUNK
        if self._undecided > _SHORT and len(cursor.text) < self._undecided * 1.25:
            return
        try:
            self._holds_to_the_end = self._move_to_markup()
            self._undecided = 0
        except Cut:
            self._undecided = len(cursor.text) - cursor.at
            cursor.steps += self._undecided // 4
            self._holds_to_the_end = self._undecided > _MAX_UNDECIDED
        self.in_call = self._holds_to_the_end or self._undecided > 0

    def _move_to_markup(self) -> bool:
        """Whether there is any. Raises Cut at text that may yet become a call."""
        cursor = self._cursor
        while (stop := cursor.next_stop()) is not Stop.END:
            if stop is Stop.OPENING:
                if self._bare and read_bare(cursor.text, cursor.at, self._names, final=False):
                    raise Cut  # These are calls only if nothing else follows.
                if opens_with_fenced_markup(cursor.text, cursor.at, self._names, final=False):
                    return True
                cursor.pass_opening()
            elif cursor.around.in_leading_reasoning:
                # Markup in reasoning is a leak only if the reasoning never ends, so it waits for that and no longer.
                if self._open_draft() is None:
                    self._draft_at = cursor.position
                cursor.pass_markup(cursor.at + 1)
            else:
                return True
        return False

    def _open_draft(self) -> int | None:
        if self._draft_at is None or self._draft_at < self._cursor.opened_at:
            return None
        return self._draft_at
