"""Ollama's `/api/chat`, as its server speaks it."""

import json
from uuid import uuid4

from tests.support.chat_provider import require_sound_call
from tests.support.script import END_OF_TEXT, INSIDE_CALL, as_value, pieces, require

NDJSON = "application/x-ndjson"


def line(done=None, tokens=(100, 10), **message):
    """`done` is the reason."""
    head = {"model": "m", "created_at": "2026-08-21T10:00:00.123456Z"}
    said = {"message": {"role": "assistant", "content": ""} | message, "done": bool(done)}
    counts = {"done_reason": done, "prompt_eval_count": tokens[0], "eval_count": tokens[1], "eval_duration": 7000}
    return head | said | (counts if done else {})


def entries(calls):
    return [
        {"id": call.id or f"call_{uuid4().hex[:8]}", **call.extra}
        | {"function": {"index": index, "name": call.name, "arguments": as_value(call.arguments)}}
        for index, call in enumerate(calls)
    ]


class Ollama:
    @staticmethod
    def frame(event):
        return event if isinstance(event, bytes) else json.dumps(event, ensure_ascii=False).encode() + b"\n"

    def validate(self, request):
        """Stricter than Ollama, which checks only types: a template pairs results with calls by their order."""
        waiting = []
        for message in request["messages"]:
            require(isinstance(message.get("content", ""), str), "content must be a string")
            if message["role"] == "tool":
                require(waiting, "a result answers no call")
                call = waiting.pop(0)
                require(message.get("tool_name", call["function"]["name"]) == call["function"]["name"], "out of order")
                require(message.get("tool_call_id") in (None, call.get("id")), "a result has another call's id")
                continue
            require(not waiting, "a call was not answered")
            waiting = list(message.get("tool_calls") or ())
            for function in (call["function"] for call in waiting):
                require_sound_call(function["name"], json.dumps(function["arguments"]))
        require(not waiting, "a call was not answered")

    def whole(self, says, request):
        said = {"content": says.text, "thinking": says.thinking, "tool_calls": entries(says.calls)}
        return line("length" if says.cut else "stop", says.tokens, **{key: said[key] for key in said if said[key]})

    def events(self, says, request):
        yield from (line(thinking=piece) for piece in pieces(says.thinking or ""))
        yield from (line(content=piece) for piece in pieces(says.text))
        yield from [END_OF_TEXT] * bool(says.text)
        for entry in entries(says.calls):
            yield line(tool_calls=[entry])
            yield INSIDE_CALL
        yield line("length" if says.cut else "stop", says.tokens)
