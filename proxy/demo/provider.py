"""A provider whose model follows a script: the user's message holds the scene."""

import json

from aiohttp import web

from proxy.dialects.neutral import new_id


async def start_provider() -> tuple[web.AppRunner, str]:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", _complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}/v1"


async def _complete(request: web.Request) -> web.Response:
    body = await request.json()
    scene = json.loads(body["messages"][0]["content"])
    attempt = sum(message["role"] == "assistant" for message in body["messages"])
    function = {"name": scene["tool"], "arguments": scene["arguments"][min(attempt, len(scene["arguments"]) - 1)]}
    call = {"id": f"call_{new_id()}", "type": "function", "function": function}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    # About four characters make a token.
    prompt, completion = len(await request.text()) // 4, len(function["arguments"]) // 4
    return web.json_response(
        {
            "id": f"chatcmpl-{new_id()}",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion},
        }
    )
