"""Choices and calls, to and from their wire form. Whole and streamed replies share this."""

import time
from dataclasses import dataclass
from typing import Any

from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.neutral import FinalChoice, Finish, Turn, UpstreamCallError, new_id
from proxy.repair.findings import Call

_FINISHES: dict[str, Finish] = {"length": "limit", "model_length": "limit", "content_filter": "filtered"}


@dataclass(slots=True)
class Choice:
    message: Json
    finish_reason: str


def read_turn(message: Json, finish_reason: str) -> Turn:
    entries = objects(message.get("tool_calls"))
    if not entries and (function := object_at(message, "function_call")):
        entries = [{"function": function}]
    calls: list[Call] = []
    ids: set[str] = set()
    for entry in entries:
        calls.append(call := _read_call(entry))
        if not call.id or call.id in ids:
            call.id = new_id()
        ids.add(call.id)
    turn = Turn(text_of(message.get("content")), calls, _FINISHES.get(finish_reason, "calls" if calls else "stop"))
    # Groq's compound models report here the tools that they ran themselves.
    turn.repeatable = not message.get("executed_tools")
    turn.may_leak = isinstance(message.get("content"), str)
    turn.wire = Choice(message, finish_reason)
    return turn


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "".join(text_at(part, "text") for part in objects(content))


def call_error_of(turns: list[Turn]) -> UpstreamCallError | None:
    malformed = any("MALFORMED_FUNCTION_CALL" in turn.wire.finish_reason for turn in turns[:1])
    return UpstreamCallError() if malformed else None


def _read_call(entry: Json) -> Call:
    function = object_at(entry, "function")
    if not function and entry.get("type", "function") != "function":
        return Call(text_at(object_at(entry, "custom"), "name"), "", text_at(entry, "id"), opaque=True, wire=entry)
    return Call(text_at(function, "name"), arguments_text(function.get("arguments")), text_at(entry, "id"), wire=entry)


def write_call(call: Call) -> Json:
    entry: Json = {**(call.wire or {}), "id": call.id}
    if call.opaque:
        return entry
    function = object_at(entry, "function") | {"name": call.name, "arguments": call.arguments}
    return entry | {"type": "function", "function": function}


def write_calls(ending: FinalChoice, first: Turn) -> list[Json]:
    entries = [write_call(item.call) for item in ending.calls]
    # Gemini wants a thought signature on the first call of each step.
    signed = first.calls[0].wire if first.calls else None
    if entries and signed and "extra_content" in signed:
        entries[0].setdefault("extra_content", signed["extra_content"])
    return entries


def finish_reason(ending: FinalChoice, first: Turn, *, legacy: bool) -> str:
    if ending.finish == "calls":
        return "function_call" if legacy else "tool_calls"
    if ending.finish == first.finish and first.wire and first.wire.finish_reason and not ending.addition:
        return str(first.wire.finish_reason)
    return {"limit": "length", "filtered": "content_filter"}.get(ending.finish, "stop")


def new_head(kind: str, model: str) -> Json:
    """For a reply of which upstream sent no part that could be kept."""
    return {"id": f"chatcmpl-{new_id(24)}", "object": kind, "created": int(time.time()), "model": model}
