"""All that toolmend knows of one API. Each folder here makes one `Dialect`, and `known.py` lists them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from proxy.core.model.history import History
from proxy.core.model.reply import Call
from proxy.dialects.base import Request
from proxy.dialects.envelope import Json
from proxy.dialects.rewrites.healings import Healing
from proxy.dialects.usage import UsageFields
from proxy.errors import ProxyError


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    """As the metrics and the journal give it."""
    provider: str
    """Whose API it is, as OpenTelemetry names them."""
    route: str
    """The usual path of the route that is checked."""
    checks: Callable[[str], bool]
    """Whether a path, in plain form, is that route."""
    read_request: Callable[[bytes, str], Request]
    """From its body and its URL."""
    read_messages: Callable[[list[Any]], History]
    """A conversation by itself, as the Python API is given it."""
    usage: UsageFields
    error_body: Callable[[ProxyError], Json]
    healings: Sequence[Healing]
    """For a request that upstream has refused, in their order."""
    silent_refusal: Callable[[Request, list[tuple[bytes, bytes]]], bytes | None] | None = None
    """If the server with those headers skips a part of that request and says nothing, what it logs about it."""
    mere_calls: Callable[[Request, bytes], tuple[list[Call], Json | None] | None] | None = None
    """The calls and the usage of a whole reply, if its bytes will do as long as those calls are valid."""
    history_key: str = "messages"
    roots: tuple[str, ...] = ()
    """How its paths may begin, other than with `/v1`."""
    own_paths: str | None = None
    """A pattern for the paths that are its alone. They go to upstream's root as they are, version and all."""
    safe_routes: tuple[str, ...] = ()
    """Patterns of `METHOD /path` for its other routes that can't carry a call."""
    telltale_header: bytes | None = None
    """Its clients send this on every route, and no others do."""
    key_header: bytes = b"authorization"
    roles: tuple[str, ...] = ()
    """Those that its messages may have, beside a system's, a user's and an assistant's."""
