"""OpenAI's Responses."""

from functools import partial

from proxy.dialects.chat.dialect import error_body
from proxy.dialects.dialect import Dialect
from proxy.dialects.responses import healing, history
from proxy.dialects.responses.request import ResponsesRequest
from proxy.dialects.rewrites.table import healings_for
from proxy.dialects.usage import UsageFields

RESPONSES = Dialect(
    name="responses",
    provider="openai",
    route="/v1/responses",
    checks=lambda path: path.endswith("/responses"),
    read_request=ResponsesRequest,
    read_messages=partial(history.read_history, None),
    usage=UsageFields(("input_tokens",), ("output_tokens",)),
    error_body=error_body,
    healings=healings_for(healing.SHAPE),
    silent_refusal=healing.silent_refusal,
    history_key="input",
    roots=("/openai/",),  # Azure
    safe_routes=(
        "POST /responses/(?:input_tokens|compact)",
        "DELETE /(?:responses|conversations)/{id}(?:/items/{id})?",
    ),
)
