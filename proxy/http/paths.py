"""Takes a request's path to its app and to its upstream URL, which never leaves the upstream's prefix."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from proxy.errors import ProxyError
from tool_registry.apps import DEFAULT_APP

PROXIED = re.compile(r"(?:/apps/(?P<app>[^/]+))?(?:/v1(?=/|$)|(?=/openai/))(?P<rest>.*)", re.S)
MAX_PATH_LENGTH = 4096

_URL_CHARACTERS = "/%:@!$&'()*+,;=?~[]"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\ufffd]")


class Route(NamedTuple):
    """`rest` is as the client spelt it. `plain` is what an upstream may take it for."""

    app: str
    rest: str
    plain: str


@lru_cache(maxsize=256)
def route_of(raw_path: bytes) -> Route:
    found = PROXIED.fullmatch(quote(raw_path, safe=_URL_CHARACTERS))
    if not found or len(raw_path) > MAX_PATH_LENGTH:
        raise ProxyError(400, "invalid_path", "client: the path is too long, or its prefix is percent-encoded")
    return Route(found["app"] or DEFAULT_APP, found["rest"], _plain(found["rest"]))


def _plain(path: str) -> str:
    """Servers differ in how often they decode, and in what they take for a separator."""
    while (decoded := unquote(path)) != path:
        path = decoded
    parts = [part.partition(";")[0].strip() for part in re.split(r"[/\\]", path)]
    segments = list(filter(None, parts))
    has_dot_segment = any(not segment.strip(". ") for segment in segments)
    if has_dot_segment or _CONTROL_CHARACTER.search(path):
        raise ProxyError(400, "invalid_path", "client: the path must not hold dot segments or control characters")
    return "/" + "/".join(segments).lower()


@lru_cache(maxsize=256)
def _split(upstream: str) -> tuple[str, str]:
    return upstream.partition("?")[0].rstrip("/"), urlsplit(upstream).query


def upstream_url(upstream: str, rest: str, query: bytes) -> str:
    base, own_query = _split(upstream)
    url = _joined(base, rest)
    if not own_query and not query:
        return url
    queries = (own_query, quote(query, safe=_URL_CHARACTERS))
    return f"{url}?{'&'.join(filter(None, queries))}"


def _joined(base: str, rest: str) -> str:
    # Azure's clients put `/openai` in the path, and people put it in the upstream as well.
    for shared in ("/openai/v1", "/openai"):
        if base.endswith(shared) and rest.startswith(f"{shared}/"):
            return base + rest.removeprefix(shared)
    return base + rest
