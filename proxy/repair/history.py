"""The conversation so far, as a request tells it, whatever the dialect."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["system", "user", "assistant", "tool"]


class Message(NamedTuple):
    """A developer's message and a request's instructions count as `system`, and a call's result as `tool`."""

    role: Role
    text: str


class PastCall(NamedTuple):
    """`result` is None if the request holds none."""

    id: str
    name: str
    arguments: str
    result: str | None


@dataclass(frozen=True, slots=True)
class History:
    """Oldest first. `is_partial` says that the provider keeps earlier turns, which the request does not repeat."""

    messages: tuple[Message, ...] = ()
    calls: tuple[PastCall, ...] = ()
    is_partial: bool = False
