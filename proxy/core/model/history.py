"""The conversation so far, as a request tells it, whatever the dialect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["system", "user", "assistant", "tool"]

# Results are parsed only on demand, and by compiled code: far faster than arguments are checked.
_CHEAPER_THAN_ARGUMENTS = 8


class PastCall(NamedTuple):
    """`result` is None if the request holds none. `is_error` is the API's own mark on a result."""

    id: str
    name: str
    arguments: str
    result: str | None
    is_error: bool = False


class Message(NamedTuple):
    """A developer's message and a request's instructions count as `system`, and a call's result as `tool`."""

    role: Role
    text: str
    answers: int | None = None
    """For a result, the position of its call among the history's."""
    is_beside_results: bool = False
    """Text in the message that carries results, where agents put their own notes."""
    is_in_parts: bool = False
    """A result whose text was joined from several parts, which may have different authors."""


@dataclass(frozen=True, slots=True)
class History:
    """Oldest first."""

    messages: tuple[Message, ...] = ()
    calls: tuple[PastCall, ...] = ()
    has_unseen_text: bool = False
    """Whether the model has read more: the result of a tool that the provider ran, or turns that were summed up."""


class Results(NamedTuple):
    """The calls that have a result: all of them, and those since the user last spoke."""

    ever: Sequence[PastCall] = ()
    of_this_task: Sequence[PastCall] = ()


def weight_of(history: History) -> int:
    """What it adds to the size of a check."""
    texts = sum(len(message.text) for message in history.messages) + sum(len(call.arguments) for call in history.calls)
    return texts // _CHEAPER_THAN_ARGUMENTS + len(history.messages) + len(history.calls)
