"""A model's reply, whatever the dialect, and what is made of it."""

import secrets
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from proxy.core.model.findings import Fault

Finish = Literal["stop", "calls", "limit", "filtered", "failed"]

NOTHING_SAID = "…"
"""The model's turn in a history, where servers refuse an empty one, or two turns of the user in a row."""

_CALLS_ANNOUNCED = ("tool_calls", "tool_call", "function_call", "tool_use")
_BYTE_TO_CHARACTER = ((string.ascii_letters + string.digits) * 5)[:256].encode()


@dataclass(eq=False, slots=True)
class Call:
    """Two calls that read alike are still two calls, so a call equals only itself."""

    name: str
    arguments: str
    id: str = ""
    namespace: str = ""
    opaque: bool = False
    """Not a function call: its input is not ours to read."""
    opaque_input: dict[str, Any] | None = None
    """What the model wrote in such a call. It is only compared."""
    other_name: str = ""
    """What an app could go by, where the call has no name: a provider's own call has only its type."""
    leaked: bool = False
    untyped: frozenset[str] = frozenset()
    """The keys whose values came from markup that has no types."""
    fault: Fault | None = None
    """Known to be bad before its arguments are read."""
    wire: Any = None
    """The dialect's own form of the call, with the fields that toolmend does not know."""
    custom_input: str | None = None
    """If set, this is a call to a custom tool, and goes out as one."""
    sent_as: "Call | None" = None
    """The call whose name held this one."""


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
    cites_sources: bool = False
    """The provider put pages or files before the model, with no call that shows."""
    is_paused: bool = False
    """The provider will go on with it in the next request."""
    refusal: str = ""
    """The model's words of refusal, where the API keeps them apart from its text."""
    has_other_content: bool = False
    """Something that is neither text, reasoning nor a call, such as audio or an image."""
    commentary: int = 0
    """How many characters at the start of the text the API marks as no part of an answer."""
    read_reasoning: Callable[[Any], str] | None = None
    """Finds the reasoning in `wire`."""

    @property
    def answer(self) -> str:
        return self.text[self.commentary :]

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
    """`usage` and `wire` are the dialect's own, and the core does not look into them."""

    turns: list[Turn]
    usage: dict[str, Any] | None = None
    call_error: UpstreamCallError | None = None
    wire: Any = None
    output_tokens: int = 0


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


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The result that a re-prompt gives to `original`. `call` is the form of it that strict providers accept."""

    original: Call
    call: Call
    result: str


def new_id(length: int = 9) -> str:
    # Nine letters and digits is the one form of call id that every provider takes.
    return secrets.token_bytes(length).translate(_BYTE_TO_CHARACTER).decode()
