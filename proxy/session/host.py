"""What a session needs of the place where it runs: the proxy's worker, or a wrapped client's own process."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Protocol, TypeVar

from proxy.config.app_settings import AppSettings
from proxy.core.checker import Checker
from proxy.core.model.claims import Approvals, Claim, Clearance
from proxy.core.model.context import Context
from proxy.core.policy.checks import Answer, Question
from proxy.dialects.base import Continuations, Request
from proxy.healing.memory import HealingMemory
from proxy.http.headers import Headers
from proxy.records import RequestRecord
from proxy.session.prevention import StrictTools

T = TypeVar("T")

QUICK_REQUEST_BYTES = 2**20
"""Work on a larger request is done aside, so that the others go on."""


class Response(Protocol):
    status: int
    headers: Headers

    async def read(self) -> bytes:
        """The next chunk of the body. Empty at its end. Raises ProxyError."""

    def close(self) -> None: ...


class Client(Protocol):
    id: str
    trace_id: str | None
    status: int
    """0 until the response has started."""
    failed_as: int
    """The status of the error with which a stream ended."""

    async def start(self, status: int, headers: Headers, error_event: Callable[[Any], bytes] | None = None) -> None:
        """`error_event` is how the response says so if it breaks later."""

    async def write(self, data: bytes, *, last: bool = False) -> None: ...

    async def fail(self, error_body: Any) -> None:
        """Ends a response that has started."""


class Host(ABC):
    client: Client
    url: str
    """Where the client's request goes."""
    app_name: str
    settings: AppSettings
    checker: Checker
    healings: HealingMemory
    strict_tools: StrictTools
    callers: list[bytes]
    """The values of the request's `x-toolmend-caller` headers. They are needed only if a tool is registered."""
    counts_results = True
    """Whether its records go to statistics. If not, nobody needs to know how a request's past calls went."""

    @abstractmethod
    async def send(self, request: Request | None, *, readable: bool = True) -> Response:
        """With no `request`, the client's bytes go up. A `readable` reply is not compressed. Raises ProxyError."""

    @abstractmethod
    async def get(self, path: str) -> Response:
        """Of the API that the client's request went to, with the client's key. Raises ProxyError."""

    @abstractmethod
    async def run_slow(self, size: int, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """For a check that needs more than a moment. Raises OverBudget."""

    @abstractmethod
    async def recall(self, keys: list[str]) -> Continuations: ...

    @abstractmethod
    async def remember(self, continuations: Continuations) -> None: ...

    @abstractmethod
    async def forget(self, keys: list[str]) -> None: ...

    @abstractmethod
    async def ask_checks(self, questions: list[Question], context: Context, attempt: int) -> list[Answer]:
        """Of a policy's own services. One that fails is an answer too."""

    @abstractmethod
    async def clear(self, claim: Claim, decided: Approvals) -> Clearance:
        """If it is granted, its limits and approvals are taken. Raises ProxyError.

        `decided` is what `decisions_on` has brought for this claim, for a host that stores no approvals.
        """

    async def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals:
        """Waits for a person to decide some of the approvals that wait. Empty if nobody does."""
        return {}

    async def has_the_same_tools(self) -> bool:
        """As when the request came."""
        return True

    @abstractmethod
    async def give_back(self) -> None:
        """All that `clear` has taken for this request."""

    @abstractmethod
    def report(self, record: RequestRecord) -> None:
        """Once for each request, however it ended."""

    async def journal_now(self, record: RequestRecord) -> bool:
        """Whether its calls are on disk."""
        return False

    async def aside(self, work: Callable[..., T], *arguments: Any) -> T:
        """For work with no I/O that may take long enough to keep other requests waiting."""
        return work(*arguments)

    async def aside_if(self, is_large: bool, work: Callable[..., T], *arguments: Any) -> T:
        return await self.aside(work, *arguments) if is_large else work(*arguments)

    def keep_alive(self, beat: Callable[[], Awaitable[None]]) -> None:  # noqa: B027
        """From now on, `beat` is called whenever the client has heard nothing for a while."""

    def by_itself(self, stream: Coroutine[Any, Any, None]) -> Awaitable[None]:
        """For a session that will wake for each of many events."""
        return stream
