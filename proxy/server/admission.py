"""Applies an app's keys to a proxied request, before its body is read."""

from starlette.types import Scope

from proxy.admin.origins import is_local
from proxy.dialects.dialect import Dialect
from proxy.errors import ProxyError
from proxy.http.credentials import admitted_by, usual_key_header, with_key, without_keys
from proxy.http.headers import Headers
from proxy.http.routes import require_use_of_a_model
from tool_registry.apps import Keys


def admit(scope: Scope, path: str, api: Dialect, keys: Keys, upstream: str) -> tuple[Headers, bytes]:
    """The headers and the query to go on with."""
    headers, query = scope["headers"], scope["query_string"]
    if not keys.client_keys and keys.upstream_key is None:
        return headers, query
    names = admitted_by(headers, query, keys.client_keys)
    if keys.upstream_key is None or upstream != keys.upstream:
        return headers, query
    if scope["method"] == "TRACE":
        raise ProxyError(405, "no_such_route", "client: TRACE is not forwarded, since its answer would show the key")
    if not keys.client_keys and not is_local(headers):
        reason = "with no client_keys, the app's upstream_key serves only direct requests of programs on this machine"
        raise ProxyError(403, "forbidden", f"client: {reason}", final=True)
    require_use_of_a_model(scope["method"], path)
    return with_key(headers, names or {usual_key_header(api, path)}, keys.upstream_key), without_keys(query)
