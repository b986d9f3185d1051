"""The mock provider, as an ASGI app. Its replies are made once, so that it leaves the cores to the proxies."""

import asyncio
import json
import re
from functools import cache

from starlette.types import Receive, Scope, Send

from benchmarks.asgi import read_body
from benchmarks.traffic import PAUSES, Json, reply_of

_SCRIPT = re.compile(rb"script:(\w+):(\d+)")
_STREAMED = re.compile(rb'"stream": ?true')
_HEAD = {"id": "chatcmpl-benchmark", "created": 1_800_000_000, "model": "mock", "system_fingerprint": "fp_mock"}
_USAGE = {"prompt_tokens": 80, "completion_tokens": 20, "total_tokens": 100}


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    body = await read_body(receive)
    found = _SCRIPT.search(body)
    script, size = (found[1].decode(), int(found[2])) if found else ("valid", 0)
    if not _STREAMED.search(body):
        whole = _whole(script, size)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(whole))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": whole})
        return
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
    for event in _events(script, size):
        await send({"type": "http.response.body", "body": event, "more_body": True})
        if script in PAUSES:
            await asyncio.sleep(PAUSES[script])
    await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})


def _call(arguments: str) -> Json:
    return {"id": "call_benchmark", "type": "function", "function": {"name": "forecast_0", "arguments": arguments}}


@cache
def _whole(script: str, size: int) -> bytes:
    text, arguments = reply_of(script, size)
    message = {"role": "assistant", "content": "".join(text) or None, "tool_calls": [_call(arguments)]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return json.dumps(_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}).encode()


@cache
def _events(script: str, size: int) -> list[bytes]:
    text, arguments = reply_of(script, size)
    pieces = [arguments[start : start + 8] for start in range(0, len(arguments), 8)]
    deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in text)]
    deltas.append({"tool_calls": [{"index": 0, **_call("")}]})
    deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls"})
    chunks = (_HEAD | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices)
    return [b"data: %b\n\n" % json.dumps(chunk).encode() for chunk in chunks]
