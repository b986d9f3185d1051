"""The conversation in a Chat Completions request."""

from typing import Any

from proxy.core.model.history import History
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.transcript import Transcript


def read_history(messages: Any) -> History:
    transcript = Transcript()
    for message in objects(messages):
        role = text_at(message, "role")
        if role in ("tool", "function"):
            transcript.add_result(text_at(message, "tool_call_id"), message.get("content"))
            continue
        transcript.add_message(role, message.get("content"))
        if role == "assistant":
            _add_calls(transcript, message)
            transcript.has_unseen_text |= bool(message.get("executed_tools") or message.get("annotations"))
    return transcript.history()


def _add_calls(transcript: Transcript, message: Json) -> None:
    entries = objects(message.get("tool_calls")) or [{"function": message.get("function_call")}]
    for entry in entries:
        body = object_at(entry, "function") or object_at(entry, "custom")
        if name := text_at(body, "name"):
            transcript.add_call(text_at(entry, "id"), name, body.get("arguments", body.get("input")))
