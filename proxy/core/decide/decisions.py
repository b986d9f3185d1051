"""What is to happen with a choice. The caller carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from proxy.core.feedback.reprompt import Reprompt
from proxy.core.model.checked import Checked
from proxy.core.model.claims import Claim
from proxy.core.model.reply import FinalChoice, Turn
from proxy.errors import ProxyError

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
    "held",
    "upstream-failed",
    "client-left",
]
"""How a call ended: what the app got of it, or why it got nothing."""
GONE_OUT: tuple[Ending, ...] = ("delivered", "passed-through", "observed")


@dataclass(slots=True)
class AskAgain:
    reprompt: Reprompt
    is_last: bool
    """No re-prompt is left after this one."""


@dataclass(slots=True)
class Final:
    """The app gets `reply`, or else the error."""

    reply: FinalChoice | ProxyError
    ending: Ending
    """Of the calls that don't go out."""
    delivered: Sequence[Checked] = ()
    """The model's own, in that reply."""
    fallback: Checked | None = None
    """A policy's call in their place."""
    discarded: Sequence[Turn] = ()
    """The turns after the one that the app gets: the conversation goes on without them."""


class Deliver(Final):
    """A turn with no fault: its calls, its answer or its text."""

    __slots__ = ()


class Deny(Final):
    """A rule forbids a call. The model is not asked again, so it can't bargain."""

    __slots__ = ()


class Hold(Final):
    """A call needs a person's approval, and does not have it yet."""

    __slots__ = ()


class GiveUp(Final):
    """Faults remain, and no more may be asked."""

    __slots__ = ()


@dataclass(slots=True)
class Clear:
    """The calls have no fault, and need room in a limit or a person's yes. `conclude` says what the answer means."""

    claim: Claim
    if_granted: Final


Decision = AskAgain | Clear | Final
