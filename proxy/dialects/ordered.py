"""What Responses and Messages share: a reply is a sequence of parts, and their order must hold.

So once a part has to wait, those after it wait too.
"""

import io
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from proxy.dialects.base import NewScanner, Stream
from proxy.dialects.envelope import Json
from proxy.dialects.neutral import Delivery, FinalChoice
from proxy.repair.findings import Call


@dataclass(eq=False, slots=True)
class Part:
    """One item or block. `written` is its text or its arguments, as far as they have come."""

    kind: Literal["text", "call", "reasoning", "other"]
    wire: Json
    call: Call | None = None
    written: io.StringIO = field(default_factory=lambda: io.StringIO(newline=""))
    offset: int = 0
    """Where its text starts in the turn's text."""
    index: int | None = None
    """Its position for the client, once it has been opened there."""
    closed: bool = False
    closed_for_client: bool = False

    @property
    def text(self) -> str:
        return self.written.getvalue() if self.kind == "text" else ""


@dataclass(frozen=True, slots=True)
class Placed:
    """A part of what the client gets. `part` is the first attempt's part that stood here, if any."""

    part: Part | None
    text: str | None = None
    call: Call | None = None


def place(parts: list[Part], ending: FinalChoice, *, signed_reasoning: bool = False) -> list[Placed]:
    """The first attempt's parts as the ending leaves them, then what is new."""
    successors = {id(item.replaces): item.call for item in ending.calls if item.replaces}
    placed: list[Placed] = []
    changed, offset = False, 0
    for part in parts:
        if part.call:
            call = successors.pop(id(part.call), None)
            changed |= call is None or (call.id, call.name, call.arguments) != (
                part.call.id,
                part.call.name,
                part.call.arguments,
            )
            placed += [Placed(part, call=call)] if call else []
        elif part.kind == "text":
            text = ending.text[offset : offset + len(part.text)]
            offset += len(part.text)
            changed |= text != part.text
            if text == part.text or text.strip() or part.index is not None:
                placed.append(Placed(part, text=None if text == part.text else text))
        # A signature covers all that came before it, so it is void after a change.
        elif not (part.kind == "reasoning" and signed_reasoning and changed and part.index is None):
            placed.append(Placed(part))
    if ending.addition:
        placed.append(Placed(None, text=ending.sequel))
    return placed + [
        Placed(None, call=item.call) for item in ending.calls if not item.replaces or id(item.replaces) in successors
    ]


@dataclass(slots=True)
class Waiting:
    """An event on its way to the client. A text delta has the `span` of its part's text that it carries."""

    part: Part | None
    event: Json
    raw: bytes | None = None
    role: Literal["opens", "text", "closes", "other"] = "other"
    span: tuple[int, int] = (0, 0)


class OrderedStream(Stream):
    def __init__(self, new_scanner: NewScanner) -> None:
        super().__init__(new_scanner)
        self.parts: list[Part] = []
        self._scanner = new_scanner() if new_scanner else None
        self._queue: deque[Waiting] = deque()
        self._text_length = 0
        self._calls = 0
        self._next_index = 0

    @abstractmethod
    def _relay(self, waiting: Waiting, text: str | None) -> bytes:
        """The event, renumbered. `text` replaces a delta's text, or the whole text in any other event."""

    @abstractmethod
    def _whole_part(self, placed: Placed) -> bytes:
        """All the events of a part of which the client has seen none."""

    @abstractmethod
    def _closing(self, placed: Placed) -> bytes:
        """The events that close a part that upstream left open."""

    def _add(self, part: Part) -> Part:
        part.offset = self._text_length
        self.parts.append(part)
        if part.kind == "call":
            self._calls += 1
            self._mind_limits(calls=self._calls)
            self._scanner = None  # beside a native call, text is text
        return part

    def _write(self, part: Part, piece: str) -> tuple[int, int]:
        start = part.written.tell()
        end = start + part.written.write(piece)
        self._keep(len(piece))
        if part.kind == "call":
            self._mind_limits(call_size=end)
        elif part.kind == "text":
            part.offset = self._text_length - start
            self._text_length += len(piece)
            if self._scanner:
                self._scanner.feed(piece)
                self._mind_limits(call_size=self._scanner.held * self._scanner.in_call)
        return start, end

    def _send(self, waiting: Waiting) -> bytes:
        last = self._queue[-1] if self._queue else None
        if last and last.role == waiting.role == "text" and last.part is waiting.part and _same_place(last, waiting):
            last.span, last.raw = (last.span[0], waiting.span[1]), None
        else:
            self._keep(512 + len(waiting.raw or b"") if last else 0)
            self._queue.append(waiting)
        out = b"".join(self._release())
        self.holding = bool(self._queue)
        return out

    def _release(self) -> Iterator[bytes]:
        free = self._scanner.released if self._scanner else self._text_length
        while self._queue:
            waiting = self._queue[0]
            part = waiting.part
            if part and part.kind == "call":
                return
            text = None
            if part and part.kind == "text":
                available, length = free - part.offset, part.written.tell()
                start, end = waiting.span
                if waiting.role == "text" and available < end:
                    if available > start:
                        waiting.span, waiting.raw = (available, end), None
                        yield self._relay(waiting, _slice(part, start, available))
                    return
                # A part that turns out to be nothing but markup is never opened: providers refuse empty text.
                if part.index is None and self._scanner and available <= 0 and (length or not part.closed):
                    return
                if waiting.role != "text" and waiting.span[1] > available:
                    return
                text = _slice(part, start, end) if waiting.role == "text" and waiting.raw is None else None
            yield self._numbered(self._queue.popleft(), text)

    def _numbered(self, waiting: Waiting, text: str | None) -> bytes:
        if part := waiting.part:
            if part.index is None:
                part.index = self._take_index()
            part.closed_for_client |= waiting.role == "closes"
        return self._relay(waiting, text)

    def _take_index(self) -> int:
        self._next_index += 1
        return self._next_index - 1

    def _drain(self, placed: list[Placed]) -> Iterator[bytes]:
        """Everything that waited, as it is placed, and then the new parts."""
        by_part = {item.part: item for item in placed if item.part}
        for waiting in self._queue:
            item = by_part.get(waiting.part) if waiting.part else Placed(None)
            if item is None:
                continue
            if item.part and (item.call or not waiting.event):
                if item.part.index is None:
                    yield self._whole_part(item)
            elif item.part and waiting.role == "text":
                whole = item.part.text if item.text is None else item.text
                if text := whole[waiting.span[0] : waiting.span[1]]:
                    yield self._numbered(waiting, text)
            else:
                yield self._numbered(waiting, item.text)
        self._queue.clear()
        for item in placed:
            if item.part is None or item.part.index is None:
                yield self._whole_part(item)
            elif not item.part.closed_for_client:
                yield self._closing(item)

    def _open_whole(self, placed: Placed) -> int:
        index = self._take_index()
        if placed.part:
            placed.part.index, placed.part.closed_for_client = index, True
        return index

    @property
    def _holds_text(self) -> bool:
        return bool(self._scanner and self._scanner.held)


def first_parts(delivery: Delivery) -> list[Part]:
    return delivery.attempts[0].turns[0].wire or []


def _same_place(first: Waiting, second: Waiting) -> bool:
    return first.event.get("content_index") == second.event.get("content_index")


def _slice(part: Part, start: int, end: int) -> str:
    part.written.seek(start)
    text = part.written.read(end - start)
    part.written.seek(0, io.SEEK_END)
    return text
