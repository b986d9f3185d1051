"""Recognises the errors with which servers report a bad call. An error about the request is never one."""

import re
from typing import Any, NamedTuple

from proxy.core.model.reply import UpstreamCallError
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.finishes import is_malformed_call


class _Wording(NamedTuple):
    """How a message begins. An error about the request may quote anything, so what follows proves nothing.

    The group `generation` is what the model wrote, and `from_start` says that it is all of it.
    """

    pattern: str
    is_also_said_of_requests: bool = False
    """Then only the status tells the two apart."""


_WORDINGS = (
    # llama.cpp, common/chat.cpp: before and since it stopped quoting the output
    _Wording(r"Failed to parse input at pos (?:(?P<from_start>0)|\d+): ?(?P<generation>.*)"),
    _Wording(r"(?:The model produced output that )?does not match the expected peg-[\w-]+ format"),
    # Ollama, for gpt-oss
    _Wording(r"error parsing tool call: (?:raw='(?P<generation>.*)', err=)?"),
    # Ollama, model/parsers/qwen3coder.go and GLM's parser, in the words of Go's encoding/xml
    _Wording(r"(?:failed to parse XML: )?(?:XML syntax error on line \d+|expected element type <\w+> but have <)"),
    # Ollama, model/parsers/qwen3.go
    _Wording(r"failed to parse JSON: |empty function name\Z", is_also_said_of_requests=True),
    # Ollama, model/parsers/ministral.go and qwen3vl.go. The second is in the words of Go's encoding/json.
    _Wording(r"tool '[^\n]*' not found\Z"),
    _Wording(r"invalid character '.{1,6}' (?:after|in|looking for beginning of object)", is_also_said_of_requests=True),
    # Ollama, model/parsers/qwen3coder.go, where a call holds no tag at all. A runner that crashed says more.
    _Wording(r"(?:failed to parse XML: )?EOF\Z", is_also_said_of_requests=True),
    # Ollama, model/parsers/glm46.go
    _Wording(r"incomplete GLM tool call: |mismatched arg_key and arg_value counts: "),
    # Ollama, model/parsers/glimmer.go
    _Wording(r"(?:empty|undeclared) Glimmer function|parse Glimmer call to |Glimmer recipient .* does not match "),
    # Ollama, model/parsers/laguna.go
    _Wording(r"failed to parse Laguna JSON tool call|empty Laguna tool call name"),
    # Ollama, llm/llama_server.go
    _Wording(r"llama-server returned invalid tool call arguments for "),
    # Bedrock
    _Wording(r"Model produced invalid sequence as part of ToolUse"),
    # vLLM, in the words of openai/harmony
    _Wording(r"unexpected tokens remaining in message header"),
    _Wording(r"Unexpected token \S+ while expecting start token"),
    _Wording(r"Unexpected EOS while waiting for message header to complete"),
    _Wording(r"channel marker present but no channel value found in header"),
)
# An error's `code` or `type`, and the field that holds all that the model wrote.
_CODES = {
    "tool_use_failed": "failed_generation",  # Groq
    "malformed_tool_call": None,  # SGLang
    "incomplete_tool_call": None,  # SGLang
}
# Gateways put the names of their exceptions in front, and botocore a sentence.
_BOTOCORE = r"An error occurred \(\w+\) when calling the \w+ operation"
_PASSED_ON = rf"(?:(?:[\w.]{{0,60}}(?:Error|Exception)|\d{{3}}|{_BOTOCORE})(?::| -) (?:\{{\"message\": ?\")?){{0,5}}"
_MESSAGES = [(re.compile(f"{_PASSED_ON}(?:{row.pattern})", re.S), row) for row in _WORDINGS]


def error_object(body: Any) -> Json:
    """Gemini wraps its error in a list, Mistral's is flat, and Ollama's may be a bare string."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error") or body
    return error if isinstance(error, dict) else {"message": str(error)}


def call_error_in(body: Any, status: int = 200) -> UpstreamCallError | None:
    error = error_object(body)
    for code in (text_at(error, "code"), text_at(error, "type")):
        if code in _CODES:
            quoted_in = _CODES[code]
            return UpstreamCallError(text_at(error, quoted_in), whole=True) if quoted_in else UpstreamCallError()
    if isinstance(body, dict) and any(map(malformed_call_reason, objects(body.get("choices")))):
        return UpstreamCallError()
    return _worded_as_bad_call(text_at(error, "message"), blames_request=400 <= status < 500)


def _worded_as_bad_call(message: str, *, blames_request: bool) -> UpstreamCallError | None:
    for pattern, row in _MESSAGES:
        found = pattern.match(message)
        if found and not (blames_request and row.is_also_said_of_requests):
            groups = found.groupdict()
            return UpstreamCallError(groups.get("generation") or "", whole=bool(groups.get("from_start")))
    return None


def malformed_call_reason(choice: Json) -> str | None:
    """A gateway says `error` or `stop`, and gives the provider's word beside that: OpenRouter, and then LiteLLM."""
    places = (choice, object_at(choice, "provider_specific_fields"))
    reasons = (text_at(choice, "finish_reason"), *(text_at(place, "native_finish_reason") for place in places))
    return next(filter(is_malformed_call, reasons), None)
