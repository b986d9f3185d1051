"""Chat Completions, as a strict provider speaks it."""

import json
import re
from uuid import uuid4

from tests.support.script import END_OF_TEXT, INSIDE_CALL, pieces, require

DONE = b"data: [DONE]\n\n"


def chunk(delta, finish=None, index=0, **outer):
    choices = [{"index": index, "delta": delta, "finish_reason": finish}]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
    } | outer


def completion(*messages, finish="tool_calls", **outer):
    choices = [
        {"index": index, "message": {"role": "assistant", "content": None, **message}, "finish_reason": finish}
        for index, message in enumerate(messages)
    ]
    return {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m", "choices": choices} | outer


def entry(call):
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id or f"call_{uuid4().hex[:9]}", "type": "function", "function": function, **call.extra}


def require_sound_call(name, arguments):
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"the name {name!r} is not allowed")
    try:
        value = json.loads(arguments)
    except ValueError:
        value = None
    require(isinstance(value, dict), "arguments must be a JSON object")


def _is_signed(message, model):
    first = message["tool_calls"][0]
    if model.startswith("google/"):
        return any(detail.get("id") == first["id"] for detail in message.get("reasoning_details", ()))
    return "thought_signature" in first.get("extra_content", {}).get("google", {})


class Chat:
    def validate(self, request):
        waiting, ids, previous = [], set(), None
        require(not any(message.get("prefix") for message in request["messages"][:-1]), "a prefix is not last")
        for message in request["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "a call was not answered")
                require((previous, message["role"]) != ("tool", "user"), "a user message follows a tool's")
                require(message.get("content") or message.get("tool_calls") or message.get("function_call"), "empty")
                for item in message.get("tool_calls") or ():
                    require(item["id"] and item["id"] not in ids, "a call has no id of its own")
                    ids.add(item["id"])
                    waiting.append(item["id"])
                    if item["type"] == "function":
                        require_sound_call(item["function"]["name"], item["function"]["arguments"])
                if "gemini" in request["model"] and message.get("tool_calls"):
                    require(_is_signed(message, request["model"]), "a call is missing its thought signature")
            previous = message["role"]
        require(not waiting, "a call was not answered")

    def whole(self, says, request):
        message = {"content": says.text or None}
        message |= {"tool_calls": list(map(entry, says.calls))} if says.calls else {}
        message |= {"reasoning_content": says.thinking} if says.thinking else {}
        message |= {"executed_tools": [{"type": "search"}]} if says.hosted else {}
        finish = "length" if says.cut else "tool_calls" if says.calls else "stop"
        usage = {"prompt_tokens": says.tokens[0], "completion_tokens": says.tokens[1], "total_tokens": sum(says.tokens)}
        return completion(message, finish=finish, id=f"chatcmpl-{uuid4().hex}", usage=usage)

    def events(self, says, request):
        whole = self.whole(says, request)
        choice, own = whole["choices"][0], {"id": whole["id"]}
        yield chunk({"role": "assistant", "content": ""}, **own)
        yield from (chunk({"reasoning_content": piece}, **own) for piece in pieces(says.thinking or ""))
        if says.hosted:
            yield chunk({"executed_tools": [{"index": 0, "type": "search"}]}, **own)
        yield from (chunk({"content": piece}, **own) for piece in pieces(says.text))
        yield END_OF_TEXT
        for index, item in enumerate(choice["message"].get("tool_calls", ())):
            opening = item | {"index": index, "function": item["function"] | {"arguments": ""}}
            yield chunk({"tool_calls": [opening]}, **own)
            yield INSIDE_CALL
            for piece in pieces(item["function"]["arguments"], max(5, len(item["function"]["arguments"]) // 50)):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}, **own)
        yield chunk({}, choice["finish_reason"], **own)
        if (request.get("stream_options") or {}).get("include_usage"):
            yield chunk({}, choices=[], usage=whole["usage"], **own)
        yield DONE
