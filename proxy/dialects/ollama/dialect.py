"""Ollama's `/api/chat`."""

from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import Json
from proxy.dialects.ollama import history
from proxy.dialects.ollama.request import OllamaRequest
from proxy.dialects.rewrites import wordings
from proxy.dialects.rewrites.healings import Guess, Healing
from proxy.dialects.rewrites.table import of_schemas
from proxy.dialects.usage import UsageFields
from proxy.errors import ProxyError


def _error_body(error: ProxyError) -> Json:
    return {"error": error.message, "code": error.code, **error.details}


OLLAMA = Dialect(
    name="ollama",
    provider="ollama",
    route="/api/chat",
    checks=lambda path: path.endswith("/api/chat"),
    read_request=OllamaRequest,
    read_messages=history.read_history,
    # Clients divide the count by the time, so the two have to be of the same attempts.
    usage=UsageFields(("prompt_eval_count",), ("eval_count",), details=("eval_duration", "total_duration")),
    error_body=_error_body,
    healings=(
        Healing("past-arguments", history.with_object_arguments, wordings.BROKEN_HISTORY, Guess.BROKEN),
        *of_schemas((("format",),)),
    ),
    roots=("/api/",),
    own_paths="/api/.*",
    safe_routes=(
        "GET /api/(?:tags|version|ps|status)",
        "POST /api/(?:show|embed|embeddings|pull|push|create|copy|blobs/[^/]+|web_search|web_fetch)",
        "DELETE /api/delete",
    ),
    roles=("tool",),
)
