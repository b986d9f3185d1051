"""Takes a request's path to its app and to its upstream URL, which stays under the upstream's root."""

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
PROXIED = re.compile(rf"(?:/apps/(?P<app>[^/]+))?(?P<whole>(?:/v1(?=/|$)|(?={_ROOTS}))(?P<rest>.*))", re.S)
MAX_PATH_LENGTH = 4096

_URL_CHARACTERS = "/%:@!$&'()*+,;=?~[]"
# Gemini has its Chat Completions under `/v1beta/openai`.
_VERSION = re.compile(r"/v1(?:alpha|beta1?)?(?:/openai)?\Z")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\ufffd]")


class Route(NamedTuple):
    """`whole` is as the client spelt it, and `rest` that without `/v1`. `plain` is what an upstream may take it for."""

    app: str
    whole: str
    rest: str
    plain: str
    dialect: Dialect | None
    """Whose checked route it is."""
    owner: Dialect | None
    """Whose path it is, if no other API has such paths."""


@lru_cache(maxsize=256)
def route_of(raw_path: bytes) -> Route:
    found = PROXIED.fullmatch(quote(raw_path, safe=_URL_CHARACTERS))
    if not found or len(raw_path) > MAX_PATH_LENGTH:
        raise ProxyError(400, "invalid_path", "client: the path is too long, or its prefix is percent-encoded")
    plain = plain_path(found["rest"])
    return Route(
        found["app"] or DEFAULT_APP, found["whole"], found["rest"], plain, dialect_of(plain), owner_of(found["whole"])
    )


def dialect_of(plain: str) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if dialect.checks(plain)), None)


def owner_of(path: str) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if dialect.own_paths and re.fullmatch(dialect.own_paths, path)), None)


def dialect_by_headers(headers: Headers) -> Dialect:
    """For a path that does not show whose it is."""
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


def upstream_url(upstream: str, route: Route, api: Dialect, query: bytes) -> str:
    """`api` is the one that the client speaks."""
    base, own_query = _split(upstream)
    if route.owner or (api.own_paths and not route.dialect):
        url = _VERSION.sub("", base) + route.whole
    else:
        url = _joined(base, route.rest)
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
