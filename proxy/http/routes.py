"""Lists of the routes that are safe to forward. Each is matched against `METHOD /path`, with the path in plain form."""

import re
from contextlib import suppress

from proxy.dialects import envelope
from proxy.dialects.known import DIALECTS
from proxy.errors import ProxyError

_ID = r"/[^/:]+"
_PREFIX = rf"(?:/openai|/upload)?(?:/v1(?:alpha|beta1?)?)?(?:/deployments{_ID})?"

_CARRY_NO_CALL = re.compile(
    rf"""(?:HEAD|OPTIONS)\ .*
    | GET\ {_PREFIX}(?:/models(?:/.*)?|/files(?:{_ID})?)
    | POST\ {_PREFIX}/(?:embeddings|moderations|rerank|tokenize|files
        |audio/(?:speech|transcriptions|translations)|images/(?:generations|edits|variations))
    | DELETE\ {_PREFIX}/files{_ID}
    | (?:GET|POST|DELETE)\ {_PREFIX}/(?:vector_stores|uploads)(?:/.*)?
    """,
    re.VERBOSE,
)
_OF_DIALECTS = [route.replace(" ", f" {_PREFIX}", 1) for dialect in DIALECTS for route in dialect.safe_routes]
_OF_DIALECTS_CARRY_NO_CALL = re.compile("|".join(_OF_DIALECTS).replace("/{id}", _ID))
# With one of these keys a completion is a structured answer, and Mistral's conversation a turn of an agent.
_SAFE_BY_BODY = re.compile(rf"POST {_PREFIX}/(?:completions|conversations|api/generate)")
_ASK_FOR_MORE = {"inputs", "tools", "format", "response_format", "json_schema", "guided_json", "structured_outputs"}
_USE_A_MODEL = re.compile(
    rf"""\w+\ {_PREFIX}/(?:chat|completions|responses|conversations|messages|embeddings|moderations|rerank|tokenize
        |audio|images|videos|files|uploads|batches|vector_stores|containers|assistants|threads|cachedcontents)(?:/.*)?
    | (?:GET|HEAD|OPTIONS|POST)\ {_PREFIX}/(?:models?|publishers
        |api/(?:chat|generate|embed|embeddings|tags|show|ps|version)
        |projects{_ID}/locations{_ID}/(?:publishers|cachedcontents|endpoints/openapi|endpoints{_ID}:\w*generatecontent))(?:/.*)?
    """,
    re.VERBOSE,
)


def is_safe_by_body(method: str, path: str) -> bool:
    return _SAFE_BY_BODY.fullmatch(f"{method} {path}") is not None


def require_no_call(method: str, path: str, body: bytes | None = None) -> None:
    """For a route that is not checked, in an app with an enforced policy. `body` is given where that decides."""
    route = f"{method} {path}"
    if _CARRY_NO_CALL.fullmatch(route) or _OF_DIALECTS_CARRY_NO_CALL.fullmatch(route):
        return
    with suppress(ValueError, RecursionError):
        given = [key for key, value in envelope.fields(body or b"{}").items() if bytes(value) not in (b'""', b"null")]
        if body is not None and _ASK_FOR_MORE.isdisjoint(map(str.casefold, given)):
            return
    raise unchecked(f"{method} {path[:200]} may carry a call, and is not checked")


def require_use_of_a_model(method: str, path: str) -> None:
    """For a request that would go up with the key that toolmend holds. That key may also manage its account."""
    if not _USE_A_MODEL.fullmatch(f"{method} {path}"):
        message = f"client: {method} {path[:200]} is not among the routes for which the app's upstream_key is used"
        raise ProxyError(403, "route_not_allowed", message, final=True)


def unchecked(reason: str) -> ProxyError:
    return ProxyError(403, "route_not_checked", f"client: {reason}; this app has an enforced policy", final=True)
