"""What spans say, in the names of OpenTelemetry's HTTP and GenAI conventions. No query, key or prompt is among it."""

from http import HTTPMethod
from typing import Any

from starlette.types import Scope
from yarl import URL

from proxy.core.model.checked import CheckedCall
from proxy.core.model.excerpts import excerpt, printable
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.records import AttemptRecord, CallRecord

Attributes = dict[str, Any]

OPERATION = "chat"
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


def of_model_request(dialect: Dialect, request: Request) -> Attributes:
    """The conventions ask for the provider whose API is spoken, and `server.address` tells who answers."""
    return {
        "gen_ai.operation.name": OPERATION,
        "gen_ai.provider.name": dialect.provider,
        "gen_ai.request.model": printable(request.model),
    }


def of_attempt(attempt: AttemptRecord) -> Attributes:
    described: Attributes = {"toolmend.reprompt": attempt.is_retry}
    if attempt.finishes:
        described["gen_ai.response.finish_reasons"] = list(map(printable, attempt.finishes))
    if attempt.tokens:
        described["gen_ai.usage.input_tokens"], described["gen_ai.usage.output_tokens"] = attempt.tokens
    return described


def of_call(call: CallRecord, *, with_values: bool) -> Attributes:
    """toolmend runs no tool, so this span has no `gen_ai.operation.name`: `execute_tool` is the app's."""
    first, last = call.first, call.end.tries[-1]
    described: Attributes = {
        "gen_ai.tool.name": call.tool,
        "gen_ai.tool.type": "function",
        "toolmend.outcome": call.end.outcome,
        "toolmend.mode": first.mode,
        "toolmend.attempts": call.end.attempts,
        "toolmend.tool.version": first.terms.version,
        "toolmend.faults": [f"{printable(f.field)}: {f.kind}" for f in call.findings if not f.repaired],
        "toolmend.repairs": call.applied_repairs,
        "toolmend.retry_model": call.retry_model,
        "gen_ai.tool.call.id": printable(last.call.id) if isinstance(last, CheckedCall) else None,
    }
    if with_values:
        described["toolmend.raw_arguments"] = excerpt(first.sent, _MAX_VALUE_CHARACTERS)
        described["gen_ai.tool.call.arguments"] = excerpt(call.final_arguments, _MAX_VALUE_CHARACTERS)
    return {name: value for name, value in described.items() if value}
