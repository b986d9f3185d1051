"""Who is asking, as the app's server says in a header."""

from typing import Any

from proxy.config.documents import read_document
from proxy.errors import ProxyError
from tool_registry.errors import InvalidDocument

MAX_CALLER_BYTES = 8 * 1024


def read_caller(values: list[bytes]) -> dict[str, Any]:
    """Raises ProxyError. Of two headers, one may be the end user's own."""
    if len(values) > 1:
        raise _refusal("is there more than once")
    if len(values[0]) > MAX_CALLER_BYTES:
        raise _refusal(f"is larger than {MAX_CALLER_BYTES >> 10} KiB")
    try:
        caller = read_document(values[0], json_only=True)
    except InvalidDocument:
        caller = None
    if not isinstance(caller, dict):
        raise _refusal("must be a JSON object in UTF-8 or ASCII, with each key once")
    return caller


def _refusal(cause: str) -> ProxyError:
    return ProxyError(400, "invalid_caller", f"client: x-toolmend-caller {cause}", final=True)
