"""Lets in the callers that have one of an app's keys, and puts the key that toolmend holds in place of theirs."""

import secrets
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from proxy.dialects.dialect import Dialect
from proxy.errors import ProxyError
from proxy.http.headers import Headers

_BEARER, _ANTHROPIC, _AZURE, _GEMINI = b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key"
_KEY_HEADERS = (_BEARER, _ANTHROPIC, _AZURE, _GEMINI)
_KEY_PARAMETERS = (b"key", b"api-key", b"api_key")


def is_key(given: bytes, key: str) -> bool:
    return secrets.compare_digest(given, key.encode())


def admitted_by(headers: Headers, query: bytes, client_keys: tuple[str, ...]) -> set[bytes]:
    """The names of the headers that hold a good key. With no `client_keys`, any key is good, and none is needed."""
    given = [(name, _key_in(name, value)) for name, value in headers if name in _KEY_HEADERS]
    # Gemini also takes its key in the query.
    given += [(_GEMINI, unquote_to_bytes(each[4:])) for each in query.split(b"&") if each.startswith(b"key=")]
    if not client_keys:
        return {name for name, _ in given}
    good = {name for name, key in given for client_key in client_keys if is_key(key, client_key)}
    if not good:
        raise ProxyError(401, "invalid_client_key", "client: send one of this app's client keys as the API key")
    return good


def usual_key_header(api: Dialect, path: str) -> bytes:
    """For a caller that sent no key, and so does not show which header its provider reads."""
    if path.startswith("/openai/") and api.key_header == _BEARER:
        return _AZURE
    # Within a project, Vertex wants a token.
    return _BEARER if "/projects/" in path else api.key_header


def with_key(headers: Headers, names: Iterable[bytes], key: str) -> Headers:
    """With `key` in each of the named headers, and none of the caller's keys."""
    kept = [(name, value) for name, value in headers if name not in _KEY_HEADERS]
    return kept + [(name, f"Bearer {key}".encode() if name == _BEARER else key.encode()) for name in names]


def without_keys(query: bytes) -> bytes:
    parameters = query.split(b"&")
    return b"&".join(each for each in parameters if _name_of(each) not in _KEY_PARAMETERS)


def _name_of(parameter: bytes) -> bytes:
    return unquote_to_bytes(parameter.partition(b"=")[0]).lower()


def _key_in(name: bytes, value: bytes) -> bytes:
    scheme, _, key = value.partition(b" ")
    if name == _BEARER and scheme.lower() == b"bearer":
        return key.strip()
    return value.strip()
