"""What the app got of each call, or why it got nothing."""

from enum import Enum, auto
from typing import Literal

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


WITH_NO_REPLY: dict[RequestEnd, Ending] = {
    RequestEnd.UPSTREAM_FAILED: "upstream-failed",
    RequestEnd.CLIENT_LEFT: "client-left",
}
