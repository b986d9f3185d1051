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


class Route(NamedTuple):
    """`rest` is as the client spelt it. `plain` is what an upstream may take it for."""

    app: str
    rest: str
    plain: str


@lru_cache(maxsize=256)
def route_of(raw_path: bytes) -> Route:
    found = PROXIED.fullmatch(quote(raw_path, safe=_URL_CHARACTERS)) if len(raw_path) <= MAX_PATH_LENGTH else None
    if not found:
        raise ProxyError(400, "invalid_path", "client: the path is too long, or its prefix is percent-encoded")
    plain = found["rest"]
    while (decoded := unquote(plain)) != plain:
        plain = decoded
    # Servers differ in how often they decode, and in what they take for a separator.
    segments = [segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", plain)]
    if any(segment and not segment.strip(". ") for segment in segments) or re.search(r"[\x00-\x1f\ufffd]", plain):
        raise ProxyError(400, "invalid_path", "client: the path must not hold dot segments or control characters")
    return Route(found["app"] or DEFAULT_APP, found["rest"], "/" + "/".join(filter(None, segments)).lower())


@lru_cache(maxsize=256)
def _split(upstream: str) -> tuple[str, str]:
    return upstream.partition("?")[0].rstrip("/"), urlsplit(upstream).query


def upstream_url(upstream: str, rest: str, query: bytes) -> str:
    base, own_query = _split(upstream)
    # Azure's clients put `/openai` in the path, and people put it in the upstream as well.
    if rest.startswith("/openai/"):
        shared = next((p for p in ("/openai/v1", "/openai") if base.endswith(p) and rest.startswith(f"{p}/")), "")
        rest = rest.removeprefix(shared)
    queries = "&".join(filter(None, (own_query, quote(query, safe=_URL_CHARACTERS) if query else "")))
    return f"{base}{rest}?{queries}" if queries else base + rest
