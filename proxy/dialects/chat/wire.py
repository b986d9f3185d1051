"""Choices and calls, to and from their wire form. Whole and streamed replies share this."""

import time
from typing import Any

from proxy.core.model.reply import Call, Finish, Turn, UpstreamCallError, new_id
from proxy.dialects.call_errors import malformed_call_reason
from proxy.dialects.chat.content import text_of
from proxy.dialects.chat.reasoning import reasoning_in
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.finishes import finish_for, is_malformed_call, stated
from proxy.dialects.odd_calls import with_wire_facts

_REASONS: dict[Finish, str] = {
    "stop": "stop",
    "calls": "tool_calls",
    "limit": "length",
    "filtered": "content_filter",
    "failed": "error",
}
_LEGACY_REASONS: dict[Finish, str] = {**_REASONS, "calls": "function_call"}


def read_turn(message: Json, finish_reason: str) -> Turn:
    text = text_of(message.get("content"))
    calls = list(map(_read_call, _call_entries(message, text)))
    for call in calls:
        call.id = call.id or new_id()

    reason = stated(finish_reason)
    # A malformed call is the model's fault, not a failure of the server.
    finish = finish_for(None if is_malformed_call(reason) else reason, has_calls=bool(calls))
    turn = Turn(text, calls, finish, wire=message, reason=reason, finish_was_stated=reason is not None)
    turn.read_reasoning = reasoning_in
    # Groq's compound models report here the tools that they ran themselves.
    turn.ran_hosted_tool = bool(message.get("executed_tools"))
    turn.cites_sources = bool(message.get("annotations"))
    turn.repeatable = not turn.ran_hosted_tool
    turn.has_other_content = bool(message.get("audio") or message.get("images"))
    turn.refusal = text_at(message, "refusal")
    return turn


def reason_in(choice: Json) -> str:
    return malformed_call_reason(choice) or str(choice.get("finish_reason") or "")


def without_bad_call_marks(choice: Json) -> Json:
    """A gateway's, which would tell the client that the reply it gets has failed."""
    if not malformed_call_reason(choice):
        return choice
    marks = ("native_finish_reason", "provider_specific_fields", "error")
    return {key: value for key, value in choice.items() if key not in marks}


def call_error_of(turns: list[Turn]) -> UpstreamCallError | None:
    return UpstreamCallError() if is_malformed_call(turns[0].reason) else None


def is_blank_function(function: Any) -> bool:
    """Snowflake puts a function with no name and no arguments beside every text. That is no call."""
    return not isinstance(function, dict) or not (function.get("name") or function.get("arguments"))


def _is_blank(entry: Json) -> bool:
    """One that holds a call in a form that we don't know is a bad call, and not a blank."""
    function = entry.get("function")
    has_more = isinstance(function, str) or any(entry.get(key) for key in ("name", "arguments", "custom"))
    return is_blank_function(function) and entry.get("type") in ("function", "", None) and not has_more


def as_list(calls: Any) -> Any:
    return [calls] if isinstance(calls, dict) else calls


def _call_entries(message: Json, text: str) -> list[Json]:
    listed = objects(as_list(message.get("tool_calls")))
    entries = [entry for entry in listed if not _is_blank(entry)]
    # Some servers give a call in the older form too. One that stands only there is a call like any other.
    legacy = message.get("function_call")
    if not is_blank_function(legacy) and all(entry.get("function") != legacy for entry in entries):
        entries.append({"function": legacy})
    if entries:
        return entries
    if text.strip():
        return []
    # An id with nothing beside it is what is left of a call that the server lost.
    return [entry for entry in listed if entry.get("id")]


def _read_call(entry: Json) -> Call:
    function = object_at(entry, "function")
    if not function and entry.get("type", "function") != "function":
        custom = object_at(entry, "custom")
        call = Call(text_at(custom, "name"), "", text_at(entry, "id"), opaque=True, wire=entry)
        call.custom_input = arguments_text(custom["input"]) if "input" in custom else None
    else:
        call = Call(
            text_at(function, "name"), arguments_text(function.get("arguments")), text_at(entry, "id"), wire=entry
        )
    return with_wire_facts(call)


def write_call(call: Call) -> Json:
    entry: Json = {**(call.wire or {}), "id": call.id}
    if call.custom_input is not None:
        entry.pop("function", None)
        custom = object_at(entry, "custom") | {"name": call.name, "input": call.custom_input}
        return entry | {"type": "custom", "custom": custom}
    if call.opaque:
        return entry
    function = object_at(entry, "function") | {"name": call.name, "arguments": call.arguments}
    return entry | {"type": "function", "function": function}


def finish_reason(delivery: Delivery, position: int, *, legacy: bool) -> str | None:
    return delivery.reason_for(position, _LEGACY_REASONS if legacy else _REASONS)


def new_head(kind: str, model: str) -> Json:
    """For a reply of which upstream sent no part that could be kept."""
    return {"id": f"chatcmpl-{new_id(24)}", "object": kind, "created": int(time.time()), "model": model}
