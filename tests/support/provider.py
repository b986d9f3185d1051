"""A provider on loopback that follows a script, and refuses what real providers refuse."""

import asyncio
import json
import threading
from collections import deque
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

from tests.support.chat_provider import Chat
from tests.support.gemini_provider import Gemini
from tests.support.messages_provider import Messages
from tests.support.ollama_provider import NDJSON, Ollama
from tests.support.responses_provider import Responses
from tests.support.script import END_OF_TEXT, INSIDE_CALL, Refused, Says, Sends, sse


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def api(self):
        path = self.path.partition("?")[0]
        return "gemini" if "enerateContent" in path else "ollama" if "/api/" in path else path.rpartition("/")[2]

    @property
    def model(self):
        return self.path.rpartition("/")[2].partition(":")[0] if self.api == "gemini" else self.json["model"]

    @property
    def history_key(self):
        return next(key for key in ("messages", "input", "contents") if key in self.json)

    @property
    def is_streamed(self):
        return ":stream" in self.path or self.json.get("stream", self.api == "ollama")

    @property
    def framing(self):
        """The content type of a stream, and how it writes an event."""
        return (NDJSON, Ollama.frame) if self.api == "ollama" else ("text/event-stream", sse)

    @property
    def feedback(self):
        """The tool results, or the user's words, with which the history ends."""
        if "contents" in self.json:
            parts = self.json["contents"][-1]["parts"]
            return [part.get("text") or part["functionResponse"]["response"]["error"] for part in parts]
        said = []
        for item in reversed(self.json[self.history_key]):
            content = item.get("output") or item.get("content")
            if item.get("role") == "assistant" or content is None:
                break
            said[:0] = [content] if isinstance(content, str) else [block["content"] for block in content]
        return said


class Provider:
    """A step of the script is `Says`, `Sends`, or an aiohttp handler."""

    def __init__(self):
        self.dialects = {"completions": Chat(), "responses": Responses(), "messages": Messages()}
        self.dialects |= {"ollama": Ollama(), "gemini": Gemini()}
        self.reset()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.url = self._run(self._start())

    def reset(self):
        self.requests, self.refusals, self._script = [], [], deque()
        self.improvise = None
        """Gives the step for a request once the script is used up."""
        self.reads_back = False
        """Whether a GET gives a stored response, and is no step of the script."""
        self.abandoned = threading.Event()

    def play(self, *steps):
        self._script.extend(steps)

    def close(self):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.requests.append(received := Received(request.method, request.raw_path, headers, await request.read()))
        abandoned = self.abandoned
        if self.reads_back and request.method == "GET":
            return web.json_response(self.dialects["responses"].read_back(request.path, request.query.get("after")))
        try:
            if not (self._script or self.improvise):
                raise Refused("the script has no more replies")
            step = self._script.popleft() if self._script else self.improvise(received)
            if isinstance(step, Says):
                return await self._say(step, request, received)
            return await (self._send(step, request, received) if isinstance(step, Sends) else step(request))
        except Refused as refusal:
            self.refusals.append(str(refusal))
            return web.json_response({"error": {"code": 400, "message": str(refusal)}}, status=400)
        except (asyncio.CancelledError, ConnectionError):
            abandoned.set()
            raise asyncio.CancelledError from None

    async def _say(self, says, request, received):
        dialect, body, (kind, frame) = self.dialects[received.api], received.json, received.framing
        dialect.validate(body)
        if not received.is_streamed:
            await asyncio.sleep(says.pause)
            return web.json_response(dialect.whole(says, body))
        response = await open_stream(request, {"content-type": kind})
        for event in dialect.events(says, body):
            if event is END_OF_TEXT:
                while says.gate and not says.gate.is_set():
                    await asyncio.sleep(0.01)
            elif event is INSIDE_CALL:
                await asyncio.sleep(says.pause)
            else:
                await response.write(frame(event))
        return response

    async def _send(self, sends, request, received):
        if isinstance(sends.body, bytes):
            return web.Response(body=sends.body, status=sends.status, headers=sends.headers)
        if isinstance(sends.body, dict):
            return web.json_response(sends.body, status=sends.status, headers=sends.headers)
        kind, frame = received.framing
        response = await open_stream(request, {"content-type": kind} | sends.headers)
        for event in sends.body:
            if event not in (END_OF_TEXT, INSIDE_CALL):
                await response.write(frame(event))
        return response


async def open_stream(request, headers=None):
    response = web.StreamResponse(headers={"content-type": "text/event-stream", **(headers or {})})
    await response.prepare(request)
    return response
