"""What a session has its driver do, and the events with which the driver answers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from proxy.dialects.base import Continuations, Request
from proxy.errors import ProxyError
from proxy.http.headers import Headers
from tool_registry.budget import OverBudget

if TYPE_CHECKING:
    from proxy.session.events import CallEnded

T = TypeVar("T")


@dataclass(slots=True)
class Ask:
    """Send the request upstream, and give up any earlier one. Answered by `Head` or `UpstreamLost`."""

    request: Request


@dataclass(slots=True)
class Read:
    """Emit `relayed`, then wait for more of upstream's response. Answered by `Data`, `End` or `UpstreamLost`."""

    relayed: bytes = b""


@dataclass(slots=True)
class Check:
    """Run `work` under the time budget for input of `size` bytes. Answered by `Checked` or `TooCostly`."""

    size: int
    work: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass(slots=True)
class Begin:
    """Start the client's response. `error_event` is how it says so if it breaks later."""

    status: int
    headers: Headers
    error_event: Callable[[Any], bytes] | None = None


@dataclass(slots=True)
class Emit:
    """Write to the client."""

    data: bytes
    last: bool = False


@dataclass(slots=True)
class EmitError(Emit):
    """End a stream with an error event. The request counts under `status`, which it is too late to send."""

    status: int = 502


@dataclass(slots=True)
class Remember:
    """Store these for the client's next request."""

    continuations: Continuations


@dataclass(slots=True)
class Recall:
    """Load what was remembered under these keys. Answered by `Recalled`."""

    keys: list[str]


@dataclass(slots=True)
class Record:
    """Write these to the journal now. Answered by `Recorded` once they are on disk."""

    calls: "list[CallEnded]"


@dataclass(slots=True)
class Fetch:
    """GET this path of upstream's, with the client's key. Answered by `Fetched` or `UpstreamLost`."""

    path: str


@dataclass(slots=True)
class Done:
    pass


@dataclass(slots=True)
class Head:
    status: int
    headers: Headers


@dataclass(slots=True)
class Data:
    chunk: bytes


@dataclass(slots=True)
class End:
    pass


@dataclass(slots=True)
class UpstreamLost:
    error: ProxyError


@dataclass(slots=True)
class Checked:
    result: Any


@dataclass(slots=True)
class TooCostly:
    pass


@dataclass(slots=True)
class Recorded:
    pass


@dataclass(slots=True)
class Recalled:
    continuations: Continuations


@dataclass(slots=True)
class Fetched:
    status: int
    body: bytes


Command = Ask | Read | Check | Begin | Emit | Remember | Recall | Record | Fetch | Done
Event = Head | Data | End | UpstreamLost | Checked | TooCostly | Recalled | Recorded | Fetched
Steps = Generator[Command, Event | None, T]
"""A part of a session. It yields commands, is sent the event that answers each, and returns its result."""


def within_budget(size: int, work: Callable[..., T], *arguments: Any) -> Steps[T]:
    """The result of `work`, which may run in another process. Raises OverBudget."""
    event = yield Check(size, work, arguments)
    if not isinstance(event, Checked):
        raise OverBudget
    result: T = event.result
    return result
