"""Content blocks, to and from parts. Whole and streamed replies share this."""

import json

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, arguments_text, object_at, text_at
from proxy.dialects.neutral import FinalChoice, Finish, Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.ordered import Part, Placed
from proxy.repair.findings import Call

_FINISHES: dict[str, Finish] = {"max_tokens": "limit", "model_context_window_exceeded": "limit", "refusal": "filtered"}
_STOP_REASONS = {"calls": "tool_use", "limit": "max_tokens", "filtered": "refusal", "stop": "end_turn"}


def new_part(block: Json) -> Part:
    kind = block.get("type")
    if kind == "tool_use":
        return Part("call", block)
    return Part(
        "text" if kind == "text" else "reasoning" if kind in ("thinking", "redacted_thinking") else "other", block
    )


def read_reply(message: Json, parts: list[Part]) -> Reply:
    calls = []
    for part in parts:
        if part.kind == "call":
            block = part.wire
            # In a stream, a call with no arguments has no deltas.
            arguments = part.written.getvalue() or arguments_text(block.get("input")) or "{}"
            part.call = Call(text_at(block, "name"), arguments, text_at(block, "id") or new_id(), wire=block)
            part.call.opaque = bool(block.get("toolset_name"))
            calls.append(part.call)
    reason = text_at(message, "stop_reason")
    turn = Turn(
        "".join(part.text for part in parts), calls, _FINISHES.get(reason, "calls" if calls else "stop"), wire=parts
    )
    turn.repeatable = reason != "pause_turn" and not any(_ran_on_the_server(part.wire) for part in parts)
    call_error = UpstreamCallError() if calls and reason == "schema_enforcement_failed" else None
    return Reply([turn], object_at(message, "usage") or None, call_error, message)


def _ran_on_the_server(block: Json) -> bool:
    called_by_code = object_at(block, "caller").get("type", "direct") != "direct"
    return called_by_code or text_at(block, "type").endswith(("_tool_use", "_tool_result"))


def write_block(placed: Placed) -> Json:
    if call := placed.call:
        return call_block(call) | {"input": _input(call.arguments)}
    block = placed.part.wire if placed.part else {"type": "text"}
    if placed.text is None and not (placed.part and placed.part.kind == "text"):
        return block
    return block | {"text": placed.part.text if placed.text is None and placed.part else placed.text}


def call_block(call: Call) -> Json:
    return {**(call.wire or {}), "type": "tool_use", "id": call.id, "name": call.name, "input": {}}


def _input(arguments: str) -> Raw | Json:
    raw = arguments.encode(errors="backslashreplace")
    try:
        envelope.fields(raw)
        json.loads(arguments, parse_constant=int)
    except (ValueError, RecursionError):
        # Only `passthrough` gets here. An input has to be an object, and `{}` might pass for a good call.
        return {"INVALID_JSON": arguments}
    return Raw(raw)


def stop_fields(ending: FinalChoice, first: Reply) -> Json:
    reason = text_at(first.wire or {}, "stop_reason")
    as_sent = ending.finish == first.turns[0].finish and ending.finish != "calls" and not ending.addition
    if reason and (as_sent or reason == "pause_turn"):
        return {}
    return {"stop_reason": _STOP_REASONS[ending.finish], "stop_sequence": None}


def made_up_message(model: str) -> Json:
    usage = {"input_tokens": 0, "output_tokens": 0}
    head = {"id": f"msg_{new_id(24)}", "type": "message", "role": "assistant", "model": model}
    return head | {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
