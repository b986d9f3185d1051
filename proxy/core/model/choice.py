"""One choice of a reply, over all its attempts. The app gets the calls of one turn, or none."""

from typing import NamedTuple

from proxy.core.model.checked import Checked, CheckedTurn


class Choice(NamedTuple):
    turns: tuple[CheckedTurn, ...]
    text_reply: CheckedTurn | None = None
    """A turn that the app can be given as text, if asking on leads to no call."""
    ends_in_text: bool = False
    """Whether that has happened."""

    @classmethod
    def of(cls, first: CheckedTurn) -> "Choice":
        return cls((first,), first if first.doubt or first.has_stalled or first.stops_short else None)

    @property
    def first(self) -> CheckedTurn:
        return self.turns[0]

    @property
    def latest(self) -> CheckedTurn:
        return self.turns[-1]

    @property
    def current(self) -> CheckedTurn:
        """The latest turn that holds more than text."""
        for turn in reversed(self.turns):
            if turn.items:
                return turn
        return self.turns[0]

    def tries_at(self, position: int) -> list[Checked]:
        """A call of the first turn, and what became of it in each retry."""
        tries = [self.turns[0].items[position]]
        for turn in self.turns[1:]:
            if position in turn.successors:
                tries.append(turn.items[turn.successors[position]])
        return tries
