"""Google's `generateContent`."""

from proxy.dialects.dialect import Dialect
from proxy.dialects.gemini import history, wire
from proxy.dialects.gemini.request import GeminiRequest
from proxy.dialects.rewrites import wordings
from proxy.dialects.rewrites.healings import Healing
from proxy.dialects.usage import UsageFields

_PROJECT = "(?:/projects/{id}/locations/{id})?"
_MODELS = f"{_PROJECT}(?:/publishers/google)?/models"

GEMINI = Dialect(
    name="gemini",
    provider="gcp.gen_ai",
    route="/{version}/models/{model}:generateContent",
    checks=lambda path: path.endswith((":generatecontent", ":streamgeneratecontent")),
    read_request=GeminiRequest,
    read_messages=lambda contents: history.read_history(None, contents),
    usage=UsageFields(
        ("promptTokenCount", "toolUsePromptTokenCount"),
        ("candidatesTokenCount", "thoughtsTokenCount"),
        "totalTokenCount",
        ("candidatesTokensDetails",),
    ),
    error_body=lambda error: wire.error_body(error.status, error.message, error.code, error.details),
    healings=(Healing("missing-signature", history.with_stand_ins, wordings.MISSING_SIGNATURE),),
    history_key="contents",
    roots=("/v1alpha/", "/v1beta/", "/v1beta1/", "/upload/v1"),
    # Under `/v1`, what tells them from OpenAI's is a method, such as `:countTokens`.
    own_paths=r"/(?:v1\w+|upload)/.*|.*/[^/:]*(?::|%3[aA])[a-z]+[A-Z]\w*/?",
    safe_routes=(
        f"GET {_MODELS}(?:/{{id}})?",
        f"POST {_MODELS}/{{id}}:(?:counttokens|computetokens|embedcontent|batchembedcontents)",
        f"POST {_MODELS}/[^/:]*(?:embedding|imagen)[^/:]*:predict",
        f"(?:GET|POST|PATCH|DELETE) {_PROJECT}/cachedcontents(?:/{{id}})?",
    ),
    telltale_header=b"x-goog-api-client",
    key_header=b"x-goog-api-key",
    roles=("model", "function", "tool"),
)
