"""A request with one tool, and a reply with one call, in each of the three APIs."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.traffic import Json, tool

_PIECE = 64
_TOOL = tool(0)
_NAME = _TOOL["name"]


class Api(NamedTuple):
    """`whole` takes the arguments as JSON text. `events` takes the pieces of the text, then the arguments."""

    path: str
    request: Callable[[str], Json]
    whole: Callable[[str], bytes]
    events: Callable[[list[str], str], bytes]


def _pieces(arguments: str) -> list[str]:
    return [arguments[start : start + _PIECE] for start in range(0, len(arguments), _PIECE)]


def _named_events(events: list[Json]) -> bytes:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def _chat_request(prompt: str) -> Json:
    return {"messages": [{"role": "user", "content": prompt}], "tools": [{"type": "function", "function": _TOOL}]}


def _chat_call(arguments: Any) -> Json:
    return {"id": "call_1", "type": "function", "function": {"name": _NAME, "arguments": arguments}}


def chat_whole(arguments: Any) -> bytes:
    """Some servers send the arguments as an object."""
    message = {"role": "assistant", "content": None, "tool_calls": [_chat_call(arguments)]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return json.dumps({"id": "c", "choices": [choice]}).encode()


def _chat_events(text: list[str], arguments: str) -> bytes:
    deltas: list[Json] = [{"role": "assistant"}, *({"content": piece} for piece in text)]
    deltas.append({"tool_calls": [{"index": 0, **_chat_call("")}]})
    deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in _pieces(arguments)]
    choices: list[Json] = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls"})
    lines = [json.dumps({"id": "c", "choices": [choice]}) for choice in choices]
    return "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"]).encode()


def _responses_request(prompt: str) -> Json:
    return {"input": prompt, "tools": [{"type": "function", **_TOOL}], "store": False}


def _function_call(arguments: str) -> Json:
    return {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": _NAME, "arguments": arguments}


def _response(output: list[Json], status: str = "completed") -> Json:
    return {"id": "resp_1", "object": "response", "status": status, "output": output}


def _responses_whole(arguments: str) -> bytes:
    return json.dumps(_response([_function_call(arguments)])).encode()


def _responses_events(text: list[str], arguments: str) -> bytes:
    part = {"type": "output_text", "text": "".join(text)}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    call = _function_call(arguments)
    in_text = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    in_call = {"item_id": "fc_1", "output_index": 1}
    return _named_events(
        [
            {"type": "response.created", "response": _response([], "in_progress")},
            {"type": "response.output_item.added", "output_index": 0, "item": message | {"content": []}},
            {"type": "response.content_part.added", **in_text, "part": part | {"text": ""}},
            *({"type": "response.output_text.delta", **in_text, "delta": piece} for piece in text),
            {"type": "response.output_item.done", "output_index": 0, "item": message},
            {"type": "response.output_item.added", "output_index": 1, "item": _function_call("")},
            *({"type": "response.function_call_arguments.delta", **in_call, "delta": p} for p in _pieces(arguments)),
            {"type": "response.output_item.done", "output_index": 1, "item": call},
            {"type": "response.completed", "response": _response([message, call])},
        ]
    )


def _messages_request(prompt: str) -> Json:
    offer = {"name": _NAME, "input_schema": _TOOL["parameters"]}
    return {"messages": [{"role": "user", "content": prompt}], "tools": [offer], "max_tokens": 10**7}


def _tool_use(value: Any) -> Json:
    return {"type": "tool_use", "id": "toolu_1", "name": _NAME, "input": value}


def _message(content: list[Json], stop_reason: str | None) -> Json:
    return {"id": "msg_1", "type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason}


def _messages_whole(arguments: str) -> bytes:
    return json.dumps(_message([_tool_use(json.loads(arguments))], "tool_use")).encode()


def _block(index: int, start: Json, deltas: list[Json]) -> list[Json]:
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def _messages_events(text: list[str], arguments: str) -> bytes:
    return _named_events(
        [
            {"type": "message_start", "message": _message([], None)},
            *_block(0, {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in text]),
            *_block(1, _tool_use({}), [{"type": "input_json_delta", "partial_json": p} for p in _pieces(arguments)]),
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
            {"type": "message_stop"},
        ]
    )


CHAT = Api("/v1/chat/completions", _chat_request, chat_whole, _chat_events)
RESPONSES = Api("/v1/responses", _responses_request, _responses_whole, _responses_events)
MESSAGES = Api("/v1/messages", _messages_request, _messages_whole, _messages_events)
APIS = {"Chat": CHAT, "Responses": RESPONSES, "Messages": MESSAGES}
