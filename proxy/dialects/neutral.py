"""A reply as the loop sees it, whatever the dialect, and what the loop hands back."""

import secrets
import string
from dataclasses import dataclass, field
from typing import Any, Literal

from proxy.dialects.envelope import Json
from proxy.repair.findings import Call, Fault

Finish = Literal["stop", "calls", "limit", "filtered"]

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
    wire: Any = None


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


@dataclass(frozen=True, slots=True)
class Delivered:
    """A call for the client. `replaces` is the first attempt's call whose place it takes."""

    call: Call
    replaces: Call | None = None


@dataclass(slots=True)
class FinalChoice:
    """How one choice ends. `text` is the first attempt's, less any markup; `addition` follows it."""

    text: str
    calls: list[Delivered]
    finish: Finish
    addition: str = ""

    @property
    def sequel(self) -> str:
        """The addition, set off from the text before it."""
        return f"\n\n{self.addition.lstrip()}" if self.addition and self.text.strip() else self.addition


@dataclass(slots=True)
class Delivery:
    """`report` is the `toolmend` field, and is None if toolmend did not step in."""

    attempts: list[Reply]
    endings: list[FinalChoice]
    usage: Json | None
    report: Json | None
    layout: Any = None
    """For the dialect to keep its own arrangement of the endings."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The result that a re-prompt gives to `original`. `call` is the form of it that strict providers accept."""

    original: Call
    call: Call
    result: str


def new_id(length: int = 9) -> str:
    # Nine letters and digits is the one form of call id that every provider takes.
    return secrets.token_bytes(length).translate(_BYTE_TO_CHARACTER).decode()
