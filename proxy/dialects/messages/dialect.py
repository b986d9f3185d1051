"""Anthropic's Messages."""

from functools import partial

from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import Json
from proxy.dialects.messages import healing, history
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.rewrites.table import healings_for
from proxy.dialects.usage import UsageFields
from proxy.errors import ProxyError

_ERROR_TYPES = {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}


def _error_body(error: ProxyError) -> Json:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "api_error")
    return {"type": "error", "error": {"type": kind, "message": error.message, "code": error.code, **error.details}}


MESSAGES = Dialect(
    name="messages",
    provider="anthropic",
    route="/v1/messages",
    checks=lambda path: path.endswith("/messages"),
    read_request=MessagesRequest,
    read_messages=partial(history.read_history, None),
    usage=UsageFields(("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), ("output_tokens",)),
    error_body=_error_body,
    healings=healings_for(healing.SHAPE),
    safe_routes=("POST /messages/count_tokens",),
    telltale_header=b"anthropic-version",
    key_header=b"x-api-key",
)
