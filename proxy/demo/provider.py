"""A provider whose model follows a script: the user's message holds the scene."""

import json
from typing import Any

from aiohttp import web

from proxy.core.model.reply import new_id
from proxy.demo.script import Scene


async def start_provider() -> tuple[web.AppRunner, str]:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", _complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}/v1"


def call_of(name: str, arguments: str) -> dict[str, Any]:
    return {"id": f"call_{new_id()}", "type": "function", "function": {"name": name, "arguments": arguments}}


async def _complete(request: web.Request) -> web.Response:
    body = await request.json()
    try:
        _read_past_calls(body["messages"])
    except ValueError as error:
        return web.json_response({"error": {"message": f"invalid tool call arguments: {error}"}}, status=400)
    scene = Scene(**json.loads(body["messages"][0]["content"]))
    if scene.status != 200:
        return web.json_response({"error": {"message": "Too many requests."}}, status=scene.status)
    turns = sum(message["role"] == "assistant" for message in body["messages"])
    message, said = _message(scene, turns - 1 if scene.past_call else turns)
    # About four characters make a token.
    prompt, completion = len(await request.text()) // 4, len(said) // 4 or 20
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return web.json_response(
        {
            "id": f"chatcmpl-{new_id()}",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}],
            "usage": {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion},
        }
    )


def _read_past_calls(messages: list[dict[str, Any]]) -> None:
    """As a server does for its chat template."""
    for message in messages:
        for call in message.get("tool_calls") or ():
            json.loads(call["function"]["arguments"])


def _message(scene: Scene, attempt: int) -> tuple[dict[str, Any], str]:
    """Also the text that the model wrote."""
    if not attempt and scene.words is not None:
        return {"content": scene.words}, scene.words
    if attempt and scene.retry_words:
        return {"content": scene.retry_words}, scene.retry_words
    said = scene.arguments[min(attempt, len(scene.arguments) - 1)]
    if scene.answer_schema:
        return {"content": said}, said
    name = scene.retry_tool if attempt and scene.retry_tool else scene.tool
    return {"content": None, "tool_calls": [call_of(name, said)]}, said
