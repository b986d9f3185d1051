"""Says how much of a streamed turn's text may go to the client. A possible call, or an answer to mend, waits."""

import io
from collections.abc import Callable

from proxy.core.model.findings import MAX_ARGUMENT_BYTES
from proxy.core.model.reply import Turn
from proxy.core.read.leaks.scanner import Scanner
from proxy.core.read.openings import OpeningGate

NewScanner = Callable[[], Scanner | OpeningGate | None] | None

# The limit is on a call's arguments, and a call that is written as text has its markup around them.
_MAX_HELD_CALL = MAX_ARGUMENT_BYTES + 64 * 1024


class TextGate:
    """Counts in characters, from the start of the turn's text."""

    def __init__(self, new_scanner: NewScanner) -> None:
        self.length = 0
        self._commentary = 0
        self._scanner = new_scanner() if new_scanner else None

    @property
    def released(self) -> int:
        return self._commentary + self._scanner.released if self._scanner else self.length

    @property
    def is_open(self) -> bool:
        """Whether all text goes straight through from now on."""
        return self._scanner is None

    @property
    def is_sealed(self) -> bool:
        """Whether the text is an answer under a policy, of which nothing may leave in any form."""
        return isinstance(self._scanner, OpeningGate) and self._scanner.is_sealed

    @property
    def holds_text(self) -> bool:
        return self._scanner is not None and self._scanner.held > 0

    @property
    def holds_oversized_call(self) -> bool:
        return self._scanner is not None and self._scanner.in_call and self._scanner.held > _MAX_HELD_CALL

    def pass_plain(self, piece: str) -> bool:
        """Takes the piece only if it can be released at a glance."""
        if self._scanner and not self._scanner.pass_plain(piece):
            return False
        self.length += len(piece)
        return True

    def feed(self, piece: str, *, is_commentary: bool = False) -> None:
        is_before_the_answer = is_commentary and self.length == self._commentary
        self.length += len(piece)
        if is_before_the_answer and isinstance(self._scanner, OpeningGate) and self._scanner.lets_commentary_by:
            self._commentary = self.length
        elif self._scanner and piece:
            self._scanner.feed(piece)

    def open(self) -> None:
        """Releases what is held, and all that follows. Beside a native call, only an answer still waits."""
        if not isinstance(self._scanner, OpeningGate):
            self._scanner = None


class StreamedText:
    """A turn's text so far, and how much of it the client has."""

    def __init__(self, new_scanner: NewScanner) -> None:
        self.gate = TextGate(new_scanner)
        self.text = new_buffer()
        self.sent = 0

    def add_text(self, piece: str) -> str:
        """Returns the text that may go now."""
        start = self.gate.length
        self.text.write(piece)
        self.gate.feed(piece)
        # A buffer that has been read from takes four bytes a character, so it is read only if text has waited.
        if self.sent == start and self.gate.released == self.gate.length:
            self.sent = self.gate.length
            return piece
        return self.take_released()

    def take_released(self) -> str:
        start, self.sent = self.sent, self.gate.released
        if start == self.sent:
            return ""
        return read_span(self.text, start, self.sent)

    def as_streamed(self, turn: Turn) -> Turn:
        turn.may_leak, turn.sent = self.gate.holds_text, self.sent
        return turn


def new_buffer() -> io.StringIO:
    return io.StringIO(newline="")


def read_span(buffer: io.StringIO, start: int, end: int) -> str:
    """Part of a buffer that is still being written."""
    buffer.seek(start)
    text = buffer.read(end - start)
    buffer.seek(0, io.SEEK_END)
    return text
