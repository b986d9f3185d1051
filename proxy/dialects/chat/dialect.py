"""OpenAI's Chat Completions."""

from proxy.dialects.chat import healing, history
from proxy.dialects.chat.plain_calls import mere_calls
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import Json
from proxy.dialects.rewrites.table import healings_for
from proxy.dialects.usage import UsageFields
from proxy.errors import ProxyError


def error_body(error: ProxyError) -> Json:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    return {"error": {"message": error.message, "type": kind, "param": None, "code": error.code, **error.details}}


CHAT = Dialect(
    name="chat",
    provider="openai",
    route="/v1/chat/completions",
    checks=lambda path: path.endswith("/chat/completions"),
    read_request=ChatRequest,
    read_messages=history.read_history,
    usage=UsageFields(("prompt_tokens",), ("completion_tokens",)),
    error_body=error_body,
    healings=healings_for(healing.SHAPE),
    mere_calls=mere_calls,
    roots=("/openai/",),  # Azure
    safe_routes=("DELETE /chat/completions/{id}",),
    roles=("tool", "function"),
)
