"""A stream of parts whose order must hold: once a part has to wait, those after it wait too."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from proxy.core.model.reply import Reply
from proxy.dialects.base import Stream
from proxy.dialects.envelope import Json
from proxy.dialects.parts import Part, Placed
from proxy.dialects.text_gate import NewScanner, TextGate, read_span

# Roughly what a part or a waiting event takes in memory beside its own bytes.
OVERHEAD_BYTES = 512

Role = Literal["opens", "text", "closes", "whole", "other"]


@dataclass(slots=True)
class Waiting:
    """An event on its way to the client, or, as `whole`, a part that came with no events of its own.

    A text delta carries its part's text from `start` to `end`. Any other event may repeat the text up to `end`.
    `raw` is None once the event's own bytes won't do.
    """

    part: Part | None
    event: Json
    raw: bytes | None = None
    role: Role = "other"
    start: int = 0
    end: int = 0

    @property
    def carries_text(self) -> bool:
        return self.role in ("text", "whole") and self.part is not None and self.part.kind == "text"

    def is_continued_by(self, other: "Waiting") -> bool:
        if self.role != "text" or other.role != "text":
            return False
        return self.part is other.part and self.event.get("content_index") == other.event.get("content_index")


class OrderedStream(Stream):
    def __init__(self, new_scanner: NewScanner) -> None:
        super().__init__()
        self.parts: list[Part] = []
        self._gate = TextGate(new_scanner)
        self._queue: deque[Waiting] = deque()
        self._calls = 0
        self._next_index = 0

    @abstractmethod
    def _relay(self, waiting: Waiting, text: str | None) -> bytes:
        """The event, renumbered. `text` replaces a delta's text, or the whole text in any other event."""

    @abstractmethod
    def _whole_part(self, placed: Placed, index: int) -> bytes:
        """All the events of a part of which the client has seen none."""

    @abstractmethod
    def _closing(self, placed: Placed, index: int) -> bytes:
        """The events that close a part that upstream left open."""

    # Reading

    def _add(self, part: Part) -> Part:
        part.offset = self._gate.length
        self.parts.append(part)
        if part.kind == "call":
            self._calls += 1
            self._mind_call_count(self._calls)
            self._gate.open()
        return part

    def _write_arguments(self, part: Part, piece: str) -> None:
        self._keep(part.written.write(piece))
        if not part.opaque:
            part.snapshots.add(piece)
            self._mind_call_size(part.snapshots.length(part.written.tell()))

    def _write_text(self, part: Part, piece: str) -> None:
        part.offset = self._gate.length - part.written.tell()
        self._keep(part.written.write(piece))
        self._gate.feed(piece, is_commentary=part.is_commentary)
        self._mind_held_text(self._gate)

    def _with_stream_state(self, reply: Reply) -> Reply:
        reply.call_error = self.call_error or reply.call_error
        reply.turns[0].may_leak = self._gate.holds_text
        queued = [
            waiting.part.offset + waiting.start for waiting in self._queue if waiting.carries_text and waiting.part
        ]
        reply.turns[0].sent = min(queued, default=self._gate.length)
        return reply

    # Sending, while upstream still writes

    def _send_text(self, part: Part, event: Json, raw: bytes | None, piece: str) -> bytes:
        start = part.written.tell()
        waiting = Waiting(part, event, raw, "text", start, start + len(piece))
        nothing_waits = not self._queue and part.index is not None
        if nothing_waits and self._gate.pass_plain(piece):
            part.offset = self._gate.length - waiting.end
            self._keep(part.written.write(piece))
            return self._relay(waiting, None)
        self._write_text(part, piece)
        return self._send(waiting)

    def _send_about(self, part: Part | None, event: Json, raw: bytes | None, role: Role) -> bytes:
        """Sends an event that may repeat all of its part's text so far."""
        return self._send(Waiting(part, event, raw, role, end=part.written.tell() if part else 0))

    def _send(self, waiting: Waiting) -> bytes:
        last = self._queue[-1] if self._queue else None
        if last and last.is_continued_by(waiting):
            last.end = waiting.end
            last.raw = None
        else:
            if last:
                self._keep(OVERHEAD_BYTES + len(waiting.raw or b""))
            self._queue.append(waiting)

        out = b"".join(self._release())
        self.holding = bool(self._queue)
        return out

    def _release(self) -> Iterator[bytes]:
        while self._queue:
            waiting = self._queue[0]
            if self._must_wait(waiting):
                yield self._release_start_of(waiting)
                return
            self._queue.popleft()
            text = None
            if waiting.part and waiting.role == "text" and waiting.raw is None:
                text = read_span(waiting.part.written, waiting.start, waiting.end)
            yield self._numbered(waiting, text)

    def _must_wait(self, waiting: Waiting) -> bool:
        part = waiting.part
        if part is None or part.kind in ("reasoning", "other"):
            return False
        if part.kind == "call" or waiting.end > self._released_of(part):
            return True
        # A part that turns out to be nothing but markup is never opened: providers refuse empty text.
        if part.is_open_for_client:
            return False
        ended_empty = part.closed and not part.written.tell()
        return not (self._gate.is_open or ended_empty or self._released_of(part) > 0)

    def _released_of(self, part: Part) -> int:
        """How much of the part's text may go. Negative while text before it is held."""
        return self._gate.released - part.offset

    def _release_start_of(self, waiting: Waiting) -> bytes:
        if waiting.part is None or waiting.role != "text":
            return b""
        start, released = waiting.start, self._released_of(waiting.part)
        if released <= start:
            return b""
        waiting.start = released
        waiting.raw = None
        return self._relay(waiting, read_span(waiting.part.written, start, released))

    def _numbered(self, waiting: Waiting, text: str | None) -> bytes:
        part = waiting.part
        if part and waiting.role == "whole":
            return self._open_whole(Placed(part))
        if part and not part.is_open_for_client:
            part.index = self._take_index()
        if part and waiting.role == "closes":
            part.closed_for_client = True
        return self._relay(waiting, text)

    def _take_index(self) -> int:
        self._next_index += 1
        return self._next_index - 1

    def _open_whole(self, placed: Placed) -> bytes:
        index = self._take_index()
        if placed.part:
            placed.part.index = index
            placed.part.closed_for_client = True
        return self._whole_part(placed, index)

    # Sending, once the ending is known

    def _drain(self, placed: list[Placed]) -> bytes:
        """Everything that waited, as it is placed, and then the new parts."""
        by_part = {item.part: item for item in placed if item.part}
        out = []
        for waiting in self._queue:
            if waiting.part is None:
                out.append(self._relay(waiting, None))
            elif waiting.part in by_part:
                out.append(self._as_placed(waiting, waiting.part, by_part[waiting.part]))
        self._queue.clear()

        for item in placed:
            if item.part is None or item.part.index is None:
                out.append(self._open_whole(item))
            elif not item.part.closed_for_client:
                out.append(self._closing(item, item.part.index))
        return b"".join(out)

    def _as_placed(self, waiting: Waiting, part: Part, placed: Placed) -> bytes:
        if placed.call or waiting.role == "whole":
            return b"" if part.is_open_for_client else self._open_whole(placed)
        if waiting.role != "text":
            return self._numbered(waiting, placed.text)
        if placed.text is None:
            piece = read_span(part.written, waiting.start, waiting.end)
        else:
            piece = placed.text[waiting.start : waiting.end]
        return self._numbered(waiting, piece) if piece else b""
