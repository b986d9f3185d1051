"""What spans say, in the names of OpenTelemetry's HTTP and GenAI conventions. No query, key or prompt is among it."""

from http import HTTPMethod
from typing import Any

from starlette.types import Scope
from yarl import URL

from proxy.dialects.base import Request
from proxy.dialects.usage import output_tokens, total_tokens
from proxy.observe.labels import printable, tool_name
from proxy.repair.excerpts import excerpt
from proxy.session.events import AttemptEnded, CallEnded

Attributes = dict[str, Any]

OPERATION = "chat"
ROUTES = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
# The conventions ask for the provider whose API is spoken, and `server.address` tells who answers.
_PROVIDERS = {"chat": "openai", "responses": "openai", "messages": "anthropic"}
_MAX_VALUE_CHARACTERS = 2000


def method_of(scope: Scope) -> str:
    method: str = scope["method"]
    return method if method in HTTPMethod.__members__ else "_OTHER"


def of_request(scope: Scope, request_id: str) -> Attributes:
    return {
        "http.request.method": method_of(scope),
        "url.scheme": scope["scheme"],
        "url.path": printable(scope["path"]),
        "toolmend.id": request_id,
    }


def of_upstream(url: str, method: str, attempt: int) -> Attributes:
    address = URL(url, encoded=True)
    return {
        "http.request.method": method,
        "server.address": address.host,
        "server.port": address.port,
        "toolmend.attempt": attempt,
    }


def of_model_request(request: Request) -> Attributes:
    return {
        "gen_ai.operation.name": OPERATION,
        "gen_ai.provider.name": _PROVIDERS[request.api],
        "gen_ai.request.model": printable(request.model),
    }


def of_attempt(event: AttemptEnded) -> Attributes:
    described: Attributes = {"toolmend.reprompt": event.is_retry}
    if event.reply is None:
        return described
    if reasons := [printable(turn.reason or turn.finish) for turn in event.reply.turns]:
        described["gen_ai.response.finish_reasons"] = reasons
    if usage := event.reply.usage:
        described["gen_ai.usage.input_tokens"] = total_tokens(usage) - output_tokens(usage)
        described["gen_ai.usage.output_tokens"] = output_tokens(usage)
    return described


def of_call(event: CallEnded) -> Attributes:
    """toolmend runs no tool, so this span has no `gen_ai.operation.name`: `execute_tool` is the app's."""
    first, last = event.tries[0], event.tries[-1]
    described: Attributes = {
        "gen_ai.tool.name": tool_name(first),
        "gen_ai.tool.type": "function",
        "toolmend.outcome": event.outcome,
        "toolmend.mode": first.mode,
        "toolmend.attempts": event.attempts,
        "toolmend.tool.version": first.version,
        "toolmend.faults": [f"{printable(f.field)}: {f.kind}" for f in event.findings if not f.repaired],
        "toolmend.repairs": [finding.name for finding in event.applied_repairs],
        "toolmend.retry_model": event.retry_model,
        "gen_ai.tool.call.id": printable(last.call.id or ""),
    }
    if event.origin.journal == "values":
        described |= _values(event)
    return {name: value for name, value in described.items() if value}


def _values(event: CallEnded) -> Attributes:
    return {
        "toolmend.raw_arguments": excerpt(event.tries[0].call.arguments, _MAX_VALUE_CHARACTERS),
        "gen_ai.tool.call.arguments": excerpt(event.final_arguments, _MAX_VALUE_CHARACTERS),
    }
