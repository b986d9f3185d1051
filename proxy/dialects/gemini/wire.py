"""Gemini's replies, to and from their wire form. A chunk of a stream has the form of a whole reply."""

from collections.abc import Iterator
from typing import Any

from proxy.core.model.reply import Call, Finish, Reply, Turn, UpstreamCallError, new_id
from proxy.dialects import envelope
from proxy.dialects.answer_forms import member
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.finishes import finish_for, is_malformed_call, stated
from proxy.dialects.gemini.spelling import field, key_in, listed, unread, with_field
from proxy.dialects.object_arguments import read_arguments, write_arguments
from proxy.dialects.odd_calls import UNSIGNED
from proxy.dialects.parts import Part, Placed
from proxy.dialects.rewrites.shape import without
from proxy.errors import bad_upstream_reply

LOGPROBS = "logprobsResult"
"""It spells out the text, and the markup of a call."""
_REASONS: dict[Finish, str] = {
    "stop": "STOP",
    "calls": "STOP",
    "limit": "MAX_TOKENS",
    "filtered": "SAFETY",
    "failed": "OTHER",
}
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    422: "FAILED_PRECONDITION",
    424: "FAILED_PRECONDITION",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    504: "DEADLINE_EXCEEDED",
}
_HOSTED = ("executableCode", "codeExecutionResult", "toolCall", "toolResponse")


def read_candidates(response: Json, data: bytes) -> Iterator[tuple[Json, list[Part]]]:
    """`data` is the response's JSON."""
    written = None
    for position, candidate in enumerate(listed(response.get("candidates"))):
        parts = []
        for at, part in enumerate(listed(field(candidate, "content", "parts"))):
            if field(part, "functionCall") is not None:
                written = written or [
                    unread(member(each, "content").get("parts")) for each in unread(envelope.fields(data)["candidates"])
                ]
                arguments = member(written[position][at], key_in(part, "functionCall")).get("args")
                parts.append(_call_part(part, read_arguments(arguments) if arguments else ""))
            elif "text" not in part:
                parts.append(Part("other", part))
            else:
                parts.append(Part("reasoning" if part.get("thought") else "text", part))
                parts[-1].written.write(text_at(part, "text"))
        yield candidate, parts


def _call_part(part: Json, arguments: str) -> Part:
    function = object_at(part, key_in(part, "functionCall"))
    if field(function, "partialArgs") or field(function, "willContinue"):
        raise bad_upstream_reply("a call came in pieces, which were not asked for")
    if part.get("functionCall") and part.get("function_call"):
        raise bad_upstream_reply("one part has two calls")
    call = Call(text_at(function, "name"), arguments or "{}", text_at(function, "id") or new_id(), wire=part)
    return Part("call", part, call)


def read_turn(candidate: Json, parts: list[Part]) -> Turn:
    reason = stated(str(field(candidate, "finishReason") or ""))
    calls = [part.call for part in parts if part.call]
    # A malformed call is the model's fault, not a failure of the server.
    finish = finish_for(None if is_malformed_call(reason) else reason, has_calls=bool(calls))
    turn = Turn("".join(part.text for part in parts), calls, finish, wire=parts, reason=reason)
    turn.finish_was_stated = reason is not None
    turn.ran_hosted_tool = any(is_hosted(part.wire) for part in parts)
    turn.repeatable = not turn.ran_hosted_tool
    turn.cites_sources = bool(field(candidate, "groundingMetadata") or field(candidate, "urlContextMetadata"))
    turn.has_other_content = any(part.kind == "other" and not _is_bare_signature(part.wire) for part in parts)
    turn.read_reasoning = lambda parts: "".join(part.written.getvalue() for part in parts if part.kind == "reasoning")
    return turn


def read_reply(response: Json, turns: list[Turn]) -> Reply | None:
    """None unless it has candidates, or says why not."""
    if not turns and (reason := field(response, "promptFeedback", "blockReason")):
        turns = [Turn(finish="filtered", reason=str(reason))]
    if not turns:
        return None
    malformed = [turn for turn in turns if is_malformed_call(turn.reason)]
    call_error = UpstreamCallError() if len(malformed) == len(turns) else None
    # A reply's error would hold for its other candidates too.
    for call in () if call_error else (call for turn in malformed for call in turn.calls):
        call.fault = UpstreamCallError().fault
    return Reply(turns, object_at(response, "usageMetadata") or None, call_error, response)


def is_hosted(part: Json) -> bool:
    """Of a tool that the provider ran itself."""
    return any(field(part, name) for name in _HOSTED)


def _is_bare_signature(part: Json) -> bool:
    return not without(part, key_in(part, "thoughtSignature"), "thought")


def write_parts(placed: list[Placed], *, lost_a_signature: bool = False) -> list[Json]:
    """Gemini 3 wants the first call signed. It is not if toolmend made it, or if a part before it was lost."""
    parts, is_first = [], True
    for item in placed:
        own = item.part.wire if item.part else {}
        if item.call:
            part = _write_call(item.call)
            parts.append(signed(part) if is_first and (item.call.wire is None or lost_a_signature) else part)
            is_first = False
        elif item.text is not None:
            parts.append(own | {"text": item.text})
        elif item.part and item.part.kind in ("text", "reasoning"):
            parts.append(own | {"text": item.part.written.getvalue()})
        else:
            parts.append(own)
    return parts


def lost_a_signature(delivery: Delivery) -> bool:
    """Of a retry, only the calls go out."""
    parts = [part for reply in delivery.attempts[1:] for part in reply.turns[0].wire or ()]
    return any(field(part.wire, "thoughtSignature") for part in parts if not part.call)


def _write_call(call: Call) -> Json:
    part = call.wire or {}
    function = object_at(part, key_in(part, "functionCall")) | names_of(call)
    return with_field(part, "functionCall", function | {"args": write_arguments(call.arguments)})


def names_of(call: Call) -> Json:
    """What a call and its result share. Vertex gives no ids, and refuses them."""
    return {"name": call.name} | ({"id": call.id} if field(call.wire, "functionCall", "id") else {})


def signed(part: Json) -> Json:
    return part if field(part, "thoughtSignature") else with_field(part, "thoughtSignature", UNSIGNED)


def write_candidate(own: Json, parts: list[Json], delivery: Delivery, position: int) -> Json:
    reason = delivery.reason_for(position, _REASONS)
    if is_malformed_call(reason):
        reason = "STOP"
    if reason != own.get("finishReason"):
        own = without(own, "finishMessage", "continuationToken")
    if not delivery.is_untouched:
        own = without(own, LOGPROBS)
    return with_field(with_parts(own, parts), "finishReason", reason)


def with_parts(candidate: Json, parts: list[Json]) -> Json:
    # The SDK's chats forget a turn in which any content has no parts.
    content = {"role": "model"} | object_at(candidate, "content") | {"parts": parts or [{"text": ""}]}
    return candidate | {"content": content}


def closing_fields(delivery: Delivery) -> Json:
    return ({"usageMetadata": delivery.usage} if delivery.usage else {}) | delivery.report_field


def error_body(status: int, message: str, code: str, details: dict[str, Any]) -> Json:
    name = _STATUSES.get(status, "INVALID_ARGUMENT" if status < 500 else "UNAVAILABLE")
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": code, "domain": "toolmend"}
    return {"error": {**details, "code": status, "message": message, "status": name, "details": [info]}}
