"""What Responses and Messages share: a reply is a sequence of parts, and each has its place in what the client gets."""

import io
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from proxy.core.model.reply import Call, FinalChoice, ToolResult, Turn
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json
from proxy.dialects.snapshots import Snapshots
from proxy.dialects.text_gate import new_buffer

PartKind = Literal["text", "call", "reasoning", "other"]


@dataclass(eq=False, slots=True)
class Part:
    """One item or block. `written` is its text or its arguments, as far as they have come."""

    kind: PartKind
    wire: Json
    call: Call | None = None
    opaque: bool = False
    """A call whose input is not ours to read."""
    is_commentary: bool = False
    """Text that is no part of an answer."""
    written: io.StringIO = field(default_factory=new_buffer)
    snapshots: Snapshots = field(default_factory=Snapshots)
    offset: int = 0
    """Where its text starts in the turn's text."""
    index: int | None = None
    """Its position for the client, once it has been opened there."""
    closed: bool = False
    closed_for_client: bool = False

    @property
    def text(self) -> str:
        return self.written.getvalue() if self.kind == "text" else ""

    @property
    def arguments(self) -> str:
        return self.snapshots.arguments(self.written.getvalue())

    @property
    def is_open_for_client(self) -> bool:
        return self.index is not None


@dataclass(eq=False, frozen=True, slots=True)
class Placed:
    """A part of what the client gets. `part` is the first attempt's part that stood here, if any.

    `text` is None unless it is new, or differs from the part's.
    """

    part: Part | None
    text: str | None = None
    call: Call | None = None


def first_parts(delivery: Delivery) -> list[Part]:
    return delivery.attempts[0].turns[0].wire or []


def place(parts: list[Part], ending: FinalChoice, *, signed_reasoning: bool = False) -> list[Placed]:
    """The first attempt's parts as the ending leaves them, then what is new. Its calls keep their order."""
    calls = iter(ending.calls)
    texts = _share_out(ending.text, parts)
    placed = []
    signatures_are_void = False
    for part in parts:
        if part.kind == "reasoning" and signatures_are_void and not part.is_open_for_client:
            continue
        item = _place_part(part, calls, texts)
        if item:
            placed.append(item)
        # A signature covers all that came before it, so it is void after a change.
        if signed_reasoning and _is_changed(part, item):
            signatures_are_void = True
    if ending.addition:
        placed.append(Placed(None, text=ending.sequel))
    return placed + [Placed(None, call=call) for call in calls]


def place_in_history(turn: Turn, text: str, answers: list[ToolResult], *, signed_reasoning: bool) -> list[Placed]:
    """The turn as a re-prompt tells it."""
    ending = FinalChoice(text, [answer.call for answer in answers], "calls")
    if not turn.text.strip():
        ending.addition = text
    return place(turn.wire or [], ending, signed_reasoning=signed_reasoning)


def _place_part(part: Part, calls: Iterator[Call], texts: dict[Part, str]) -> Placed | None:
    if part.call:
        call = next(calls, None)
        return Placed(part, call=call) if call else None
    if part not in texts or texts[part] == part.text:
        return Placed(part)
    # Providers refuse a history with blank text.
    if texts[part].strip() or part.is_open_for_client:
        return Placed(part, text=texts[part])
    return None


def _is_changed(part: Part, item: Placed | None) -> bool:
    if item is None:
        return True
    old, new = part.call, item.call
    if old and new:
        return (old.id, old.name, old.arguments) != (new.id, new.name, new.arguments)
    return item.text is not None


def _share_out(text: str, parts: list[Part]) -> dict[Part, str]:
    """Each part's share of a text from which markup may have been cut. Parts before and after the cuts keep theirs."""
    shares = {}
    start, end = 0, len(text)
    changed = [part for part in parts if part.kind == "text"]
    while changed and text.startswith(changed[0].text, start):
        part = changed.pop(0)
        shares[part] = part.text
        start += len(part.text)
    if not changed:
        return shares
    # The client may already have the start of the first part that changed.
    sent = start + _common_length(changed[0].text, text[start:])
    while len(changed) > 1 and text.endswith(changed[-1].text, sent, end):
        part = changed.pop()
        shares[part] = part.text
        end -= len(part.text)
    for part in changed:
        shares[part] = text[start : min(start + len(part.text), end)]
        start += len(part.text)
    return shares


def _common_length(first: str, second: str) -> int:
    """By bisection, since the texts may be megabytes long."""
    return bisect_left(range(len(first)), True, key=lambda last: not second.startswith(first[: last + 1]))
