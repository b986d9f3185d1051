"""Content blocks, to and from parts. Whole and streamed replies share this."""

from proxy.core.model.reply import Call, Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, arguments_text, object_at, text_at
from proxy.dialects.finishes import finish_for, is_malformed_call, stated
from proxy.dialects.object_arguments import write_arguments
from proxy.dialects.odd_calls import with_wire_facts
from proxy.dialects.parts import Part, PartKind, Placed

_KINDS: dict[str, PartKind] = {
    "tool_use": "call",
    "text": "text",
    "thinking": "reasoning",
    "redacted_thinking": "reasoning",
}
_STOP_REASONS = {
    "calls": "tool_use",
    "limit": "max_tokens",
    "filtered": "refusal",
    "stop": "end_turn",
    "failed": "error",
}
# The provider's word for a bad call, which is no failure of its own.
_DISOWNED = "schema_enforcement_failed"


def new_part(block: Json) -> Part:
    return Part(_KINDS.get(text_at(block, "type"), "other"), block, opaque=bool(block.get("toolset_name")))


def read_reply(message: Json, parts: list[Part]) -> Reply:
    reason = stated(text_at(message, "stop_reason"))
    call_parts = [part for part in parts if part.kind == "call"]
    is_bad_call = is_malformed_call(reason)
    finish = finish_for(None if is_bad_call or reason == _DISOWNED else reason, has_calls=bool(call_parts))
    may_be_broken_off = reason is None or finish in ("filtered", "failed")
    calls = [_read_call(part, may_be_broken_off) for part in call_parts]
    text = "".join(part.text for part in parts)
    turn = Turn(text, calls, finish, wire=parts, reason=reason, finish_was_stated=reason is not None)

    hosted = [part.wire for part in parts if _ran_on_the_server(part.wire)]
    turn.is_paused = reason == "pause_turn"
    turn.ran_hosted_tool = turn.is_paused or bool(hosted)
    turn.repeatable = not turn.is_paused and all(map(_is_tool_search, hosted))
    turn.has_other_content = any(part.kind == "other" for part in parts)
    turn.read_reasoning = _reasoning_in

    reply = Reply([turn], object_at(message, "usage") or None, wire=message)
    if is_bad_call or (calls and reason == _DISOWNED):
        reply.call_error = UpstreamCallError()
    return reply


def _reasoning_in(parts: list[Part]) -> str:
    return "".join(text_at(part.wire, "thinking") for part in parts if part.kind == "reasoning")


def _read_call(part: Part, may_be_broken_off: bool) -> Call:
    block = part.wire
    # A call starts out with `{}` for its input, and keeps that if the model writes none.
    arguments = part.arguments or arguments_text(block.get("input")) or "{}"
    wrote_nothing = part.written.getvalue() in ("", '""') and not block.get("input")
    if may_be_broken_off and wrote_nothing:
        arguments = ""
    call_id = text_at(block, "id") or new_id()
    part.call = with_wire_facts(Call(text_at(block, "name"), arguments, call_id, opaque=part.opaque, wire=block))
    return part.call


def _is_tool_search(block: Json) -> bool:
    """The one hosted tool that has no effects."""
    key = "name" if block.get("type") == "server_tool_use" else "type"
    return text_at(block, key).startswith("tool_search_tool")


def _ran_on_the_server(block: Json) -> bool:
    called_by_code = object_at(block, "caller").get("type", "direct") != "direct"
    return called_by_code or text_at(block, "type").endswith(("_tool_use", "_tool_result"))


def write_block(placed: Placed) -> Json:
    if placed.call:
        return call_block(placed.call) | {"input": write_arguments(placed.call.arguments)}
    if placed.part is None:
        return {"type": "text", "text": placed.text}
    if placed.part.kind != "text":
        return placed.part.wire
    return placed.part.wire | {"text": placed.part.text if placed.text is None else placed.text}


def call_block(call: Call) -> Json:
    return {**(call.wire or {}), "type": "tool_use", "id": call.id, "name": call.name, "input": {}}


def stop_fields(delivery: Delivery) -> Json:
    """Empty if the first attempt's own will do."""
    ending, first = delivery.endings[0], delivery.attempts[0].turns[0]
    if source := delivery.broken_off_by(0):
        message = source.reply.wire
        return {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details") if key in message}
    as_sent = ending.finish == first.finish and ending.finish != "calls" and not ending.addition
    if first.reason and (as_sent or first.reason == "pause_turn"):
        return {}
    return {"stop_reason": _STOP_REASONS[ending.finish], "stop_sequence": None}


def made_up_message(model: str) -> Json:
    usage = {"input_tokens": 0, "output_tokens": 0}
    head = {"id": f"msg_{new_id(24)}", "type": "message", "role": "assistant", "model": model}
    return head | {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
