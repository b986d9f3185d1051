"""What the app got of each call, or why it got nothing."""

from enum import Enum, auto
from typing import Literal

from proxy.session.call_history import CallHistory
from proxy.session.choice import ChoiceState

Ending = Literal[
    "delivered",
    "passed-through",
    "observed",
    "left-as-text",
    "words",
    "change-of-course",
    "sibling",
    "cap",
    "fallback",
    "denied",
    "upstream-failed",
    "client-left",
]
GONE_OUT: tuple[Ending, ...] = ("delivered", "passed-through", "observed")

CallSource = Literal["first-reply", "joined", "change-of-course", "fallback"]


class RequestEnd(Enum):
    DELIVERED = auto()
    GAVE_UP = auto()
    """With an error, at the cap."""
    UPSTREAM_FAILED = auto()
    CLIENT_LEFT = auto()


_WITH_NO_REPLY: dict[RequestEnd, Ending] = {
    RequestEnd.UPSTREAM_FAILED: "upstream-failed",
    RequestEnd.CLIENT_LEFT: "client-left",
}


def ending_of(history: CallHistory, choice: ChoiceState, end: RequestEnd) -> Ending:
    if end in _WITH_NO_REPLY:
        return _WITH_NO_REPLY[end]
    if end is RequestEnd.DELIVERED and history in choice.going:
        return _as_gone_out(history)
    if history.last.passes:
        return "sibling"
    if history.outcome == "denied":
        return "denied"
    if history.outcome == "withdrawn":
        return _as_withdrawn(choice)
    return "fallback" if choice.fallback and end is RequestEnd.DELIVERED else "cap"


def later_calls(choice: ChoiceState) -> list[tuple[CallHistory, CallSource]]:
    """The calls that went out or were denied, though the first reply had no try at them."""
    source: CallSource = "joined" if _kept_its_course(choice) else "change-of-course"
    later = [history for history in choice.histories if not history.from_first_turn]
    found = [(history, source) for history in later if history in choice.going or history.outcome == "denied"]
    if choice.fallback:
        found.append((CallHistory([choice.fallback], set()), "fallback"))
    return found


def _kept_its_course(choice: ChoiceState) -> bool:
    return any(history.from_first_turn for history in [*choice.going, *choice.in_latest_turn])


def _as_withdrawn(choice: ChoiceState) -> Ending:
    if any(history.outcome == "denied" for history in choice.histories):
        return "sibling"
    return "change-of-course" if choice.going else "words"


def _as_gone_out(history: CallHistory) -> Ending:
    if history.last.mode != "enforce":
        return "observed"
    return "passed-through" if history.last.verdict.faults else "delivered"
