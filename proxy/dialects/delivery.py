"""What a dialect is given to write the client's reply from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from propcache import cached_property

from proxy.core.model.reply import FinalChoice, Finish, Reply, Turn, new_id
from proxy.dialects.envelope import Json


class Source(NamedTuple):
    reply: Reply
    turn: Turn


@dataclass
class Delivery:
    """`report` is the `toolmend` field, and is None if toolmend did not step in."""

    attempts: list[Reply]
    endings: list[FinalChoice]
    usage: Json | None
    report: Json | None
    outcome: str | None = None
    """The worst among the calls, if there were any."""

    @property
    def is_untouched(self) -> bool:
        pairs = zip(self.endings, self.attempts[0].turns, strict=False)
        return self.report is None and all(ending.text == turn.text for ending, turn in pairs)

    @property
    def report_field(self) -> Json:
        return {"toolmend": self.report} if self.report else {}

    @property
    def first_wire(self) -> Json | None:
        """The earliest of upstream's replies that was more than an error."""
        return next((reply.wire for reply in self.attempts if reply.wire), None)

    @cached_property
    def nonce(self) -> str:
        """What the ids that are made up for this delivery have in common."""
        return new_id(22)

    def broken_off_by(self, position: int) -> Source | None:
        """If that choice ends as failed or filtered, the attempt whose own reason it must go out with."""
        finish = self.endings[position].finish
        if finish not in ("failed", "filtered"):
            return None
        first = Source(self.attempts[0], self.attempts[0].turns[position])
        retries = [Source(reply, reply.turns[0]) for reply in reversed(self.attempts[1:])]
        # With several choices, a retry may have been another's.
        sources = [first, *retries] if len(self.endings) > 1 else [*retries, first]
        return next((source for source in sources if source.turn.finish == finish and source.turn.reason), None)

    def reason_for(self, position: int, words: Mapping[Finish, str]) -> str | None:
        """Upstream's own word for how that choice ends, where that still holds. Otherwise the dialect's."""
        ending, first = self.endings[position], self.attempts[0].turns[position]
        if source := self.broken_off_by(position):
            return source.turn.reason
        is_as_sent = ending.finish == first.finish and ending.finish != "calls" and not ending.addition
        return first.reason if is_as_sent and first.reason else words[ending.finish]
