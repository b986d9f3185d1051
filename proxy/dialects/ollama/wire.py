"""Ollama's replies, to and from their wire form. A line of a stream has the form of a whole reply."""

from datetime import UTC, datetime

from proxy.core.model.reply import Call, Finish, Reply, Turn, new_id
from proxy.dialects import envelope
from proxy.dialects.answer_forms import member
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.finishes import finish_for, stated
from proxy.dialects.object_arguments import read_arguments, write_arguments
from proxy.dialects.odd_calls import with_wire_facts

_REASONS: dict[Finish, str] = {
    "stop": "stop",
    "calls": "stop",
    "limit": "length",
    "filtered": "content_filter",
    "failed": "error",
}


def read_calls(message: Json, data: bytes) -> list[Call]:
    """`data` is the reply or the line that has the message. Raises ValueError."""
    if not message.get("tool_calls"):
        return []
    calls = []
    for raw in envelope.items(member(envelope.fields(data), "message")["tool_calls"]):
        function, entry = member(envelope.fields(raw), "function"), envelope.loads(raw)
        arguments = read_arguments(function["arguments"]) if "arguments" in function else ""
        name = text_at(object_at(entry, "function"), "name")
        calls.append(with_wire_facts(Call(name, arguments or "{}", text_at(entry, "id") or new_id(), wire=entry)))
    return calls


def read_reply(last: Json, message: Json, calls: list[Call]) -> Reply:
    """`last` is the whole reply, or a stream's last line."""
    reason = stated(text_at(last, "done_reason"))
    turn = Turn(text_at(message, "content"), calls, finish_for(reason, has_calls=bool(calls)), wire=message)
    turn.reason, turn.finish_was_stated = reason, reason is not None
    turn.read_reasoning = lambda said: text_at(said, "thinking")
    turn.has_other_content = bool(message.get("images"))
    usage = {key: value for key, value in last.items() if key.endswith(("_count", "_duration"))}
    return Reply([turn], usage or None, wire=last)


def call_fields(calls: list[Call]) -> Json:
    entries = []
    for index, call in enumerate(calls):
        function = object_at(call.wire, "function")
        function = function | {"name": call.name, "arguments": write_arguments(call.arguments)}
        if call.wire is None or "index" in function:
            function["index"] = index
        entries.append((call.wire or {}) | ({"id": call.id} if shows_id(call) else {}) | {"function": function})
    return {"tool_calls": entries} if entries else {}


def shows_id(call: Call) -> bool:
    """An older server gives none."""
    return call.wire is None or "id" in call.wire


def closing_fields(delivery: Delivery) -> Json:
    closing = {"done": True, "done_reason": delivery.reason_for(0, _REASONS)}
    return closing | (delivery.usage or {}) | delivery.report_field


def new_head(model: str) -> Json:
    return {"model": model, "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
