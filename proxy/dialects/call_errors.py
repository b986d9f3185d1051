"""Recognises the errors with which providers report a bad call."""

import re
from typing import Any

from proxy.dialects.envelope import Json, text_at
from proxy.dialects.neutral import UpstreamCallError

_LLAMA_CPP = re.compile(r"Failed to parse input at pos (\d+): ?(.*)", re.S)
_OLLAMA = re.compile(r"error parsing tool call: (?:raw='(.*)', err=)?", re.S)


def error_object(body: Any) -> Json:
    """Gemini wraps its error in a list, Mistral's is flat, and Ollama's may be a bare string."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error") or body
    return error if isinstance(error, dict) else {"message": str(error)}


def call_error_in(body: Any) -> UpstreamCallError | None:
    error = error_object(body)
    message = text_at(error, "message")
    if error.get("code") == "tool_use_failed":
        return UpstreamCallError(text_at(error, "failed_generation"), whole=True)
    if found := _LLAMA_CPP.match(message):
        return UpstreamCallError(found[2], whole=found[1] == "0")
    if found := _OLLAMA.match(message):
        return UpstreamCallError(found[1] or "")
    return None
