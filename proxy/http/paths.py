"""Takes a request's path to its app and to its upstream URL, which never leaves the upstream's prefix."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from proxy.dialects.dialect import Dialect
from proxy.dialects.known import DIALECTS
from proxy.errors import ProxyError
from proxy.http.headers import Headers
from tool_registry.apps import DEFAULT_APP

_ROOTS = "|".join(re.escape(root) for dialect in DIALECTS for root in dialect.roots)
PROXIED = re.compile(rf"(?:/apps/(?P<app>[^/]+))?(?:/v1(?=/|$)|(?={_ROOTS}))(?P<rest>.*)", re.S)
MAX_PATH_LENGTH = 4096

_URL_CHARACTERS = "/%:@!$&'()*+,;=?~[]"
_DEPLOYMENT = re.compile(r"(?<=/deployments/)[^/?]+")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\ufffd]")


class Route(NamedTuple):
    """`rest` is as the client spelt it. `plain` is what an upstream may take it for."""

    app: str
    rest: str
    plain: str
    dialect: Dialect | None
    """Whose checked route it is."""


@lru_cache(maxsize=256)
def route_of(raw_path: bytes) -> Route:
    found = PROXIED.fullmatch(quote(raw_path, safe=_URL_CHARACTERS))
    if not found or len(raw_path) > MAX_PATH_LENGTH:
        raise ProxyError(400, "invalid_path", "client: the path is too long, or its prefix is percent-encoded")
    plain = plain_path(found["rest"])
    return Route(found["app"] or DEFAULT_APP, found["rest"], plain, dialect_of(plain))


def dialect_of(plain: str) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if dialect.checks(plain)), None)


def error_dialect(headers: Headers) -> Dialect:
    """For a route that is no dialect's own."""
    names = {name for name, _ in headers}
    return next((dialect for dialect in DIALECTS if dialect.telltale_header in names), DIALECTS[0])


def plain_path(path: str) -> str:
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


def beside(url: str, path: str) -> str:
    """Another path of the same API, which may have a query. The URL's own query stays."""
    address, _, query = url.partition("?")
    other = address.rstrip("/").rpartition("/")[0] + path
    return f"{other}{'&' if '?' in path else '?'}{query}" if query else other


def with_model(url: str, model: str) -> str:
    """Azure takes the model from the path."""
    return _DEPLOYMENT.sub(quote(model, safe=""), url, count=1)
