"""The yardstick: a plain ASGI proxy on aiohttp that parses request and reply, and checks nothing."""

import json
import os
from functools import cache

import aiohttp
from starlette.types import Receive, Scope, Send

from benchmarks.asgi import read_body


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(os.environ["UPSTREAM_ORIGIN"], connector=aiohttp.TCPConnector(limit=0))


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    body = await read_body(receive)
    streamed = json.loads(body).get("stream")
    headers = {k.decode(): v.decode() for k, v in scope["headers"] if k in (b"authorization", b"content-type")}
    async with _session().post(scope["path"], data=body, headers=headers) as response:
        kind = (b"content-type", response.content_type.encode())
        if not streamed:
            json.loads(reply := await response.read())
            length = (b"content-length", b"%d" % len(reply))
            await send({"type": "http.response.start", "status": response.status, "headers": [kind, length]})
            await send({"type": "http.response.body", "body": reply})
            return
        await send({"type": "http.response.start", "status": response.status, "headers": [kind]})
        rest = b""
        async for chunk in response.content.iter_any():
            *events, rest = (rest + chunk).split(b"\n\n")
            for event in events:
                if event != b"data: [DONE]":
                    json.loads(event[6:])
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
