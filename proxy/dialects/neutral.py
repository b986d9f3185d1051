"""A reply as the loop sees it, whatever the dialect, and what the loop hands back."""

import secrets
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from propcache import cached_property

from proxy.dialects.envelope import Json
from proxy.repair.findings import Call, Fault

Finish = Literal["stop", "calls", "limit", "filtered", "failed"]

NOTHING_SAID = "…"
"""The model's turn in a history, where servers refuse an empty one, or two turns of the user in a row."""

_CALLS_ANNOUNCED = ("tool_calls", "tool_call", "function_call", "tool_use")
_BYTE_TO_CHARACTER = ((string.ascii_letters + string.digits) * 5)[:256].encode()


@dataclass(slots=True)
class Turn:
    """What the model said in one choice."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    finish: Finish = "stop"
    repeatable: bool = True
    """False once asking again could repeat a side effect."""
    may_leak: bool = True
    """False if a stream has already let all of the text go."""
    sent: int = 0
    """How many characters of the text a stream has let go."""
    wire: Any = None
    reason: str | None = None
    """Upstream's own word for the finish."""
    finish_was_stated: bool = True
    """False if upstream gave no reason at all, so that the reply may have been broken off."""
    ran_hosted_tool: bool = False
    """The provider ran a tool itself, which meets a forced `tool_choice` with no call for the app."""
    is_paused: bool = False
    """The provider will go on with it in the next request."""
    refusal: str = ""
    """The model's words of refusal, where the API keeps them apart from its text."""
    has_other_content: bool = False
    """Something that is neither text, reasoning nor a call, such as audio or an image."""
    read_reasoning: Callable[[Any], str] | None = None
    """Finds the reasoning in `wire`."""

    @property
    def reasoning(self) -> str:
        """The reasoning that came as plain text. It is read anew each time."""
        return self.read_reasoning(self.wire) if self.read_reasoning else ""

    @property
    def announced_calls(self) -> bool:
        """Whether upstream's own word for the finish says that there are calls. Responses has no such word."""
        return self.reason is not None and self.reason.lower() in _CALLS_ANNOUNCED


@dataclass(frozen=True, slots=True)
class UpstreamCallError:
    """A provider's own "bad call" error. `whole` says that `generation` is all that the model wrote."""

    generation: str = ""
    whole: bool = False
    fault: Fault = Fault("syntax", "refused")  # noqa: RUF009
    presumed: bool = False
    """The stream only ended in the way that such an error makes it end."""


@dataclass(slots=True)
class Reply:
    turns: list[Turn]
    usage: Json | None = None
    call_error: UpstreamCallError | None = None
    wire: Any = None


@dataclass(slots=True)
class FinalChoice:
    """How one choice ends. `text` is the first attempt's, less any markup; `addition` follows it."""

    text: str
    calls: list[Call]
    finish: Finish
    addition: str = ""

    @property
    def sequel(self) -> str:
        """The addition, set off from the text before it."""
        if self.addition and self.text.strip():
            return f"\n\n{self.addition.lstrip()}"
        return self.addition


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
        return self.report is None and self.endings[0].text == self.attempts[0].turns[0].text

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


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The result that a re-prompt gives to `original`. `call` is the form of it that strict providers accept."""

    original: Call
    call: Call
    result: str


def new_id(length: int = 9) -> str:
    # Nine letters and digits is the one form of call id that every provider takes.
    return secrets.token_bytes(length).translate(_BYTE_TO_CHARACTER).decode()
