"""One conversation through an official SDK, with the same face for each API."""

import json
from contextlib import closing
from dataclasses import dataclass
from functools import cache

import anthropic
import httpx
import ollama
import openai
from google import genai

from tests.support.tools import WEATHER

STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError, ollama.ResponseError, genai.errors.APIError)
ERRORS = (openai.APIError, anthropic.APIError, ollama.ResponseError, genai.errors.APIError)


@dataclass
class Seen:
    """What the app got. `finish` is `calls`, `stop` or `length`. `raw` has each call's id, name and argument text."""

    id: str
    text: str
    raw: list
    finish: str
    tokens: tuple
    report: dict | None
    events: list

    @property
    def calls(self):
        return [(name, json.loads(arguments)) for _, name, arguments in self.raw]

    @property
    def outcome(self):
        return self.report and self.report["outcome"]

    @property
    def repairs(self):
        return [repair["repair"] for repair in self.report["repairs"]]


@cache
def _client(kind):
    return kind(api_key="sk-test-key", base_url="http://127.0.0.1:9", max_retries=0, timeout=60)


def _plain(model):
    return model.model_dump(mode="json", exclude_none=True, warnings=False)


def status_of(error):
    return error.code if isinstance(error, genai.errors.APIError) else error.status_code


class Conversation:
    @classmethod
    def streamed_request(cls, **fields):
        """The path and the body, for a test that reads the bytes itself."""
        said = [{"role": "user", "content": "Hello"}]
        if cls.api == "gemini":
            return "/v1/models/m:streamGenerateContent?alt=sse", {"contents": cls.contents_of(said)} | fields
        body = {"model": "m", "stream": True, "input" if cls.api == "responses" else "messages": said}
        return ("/" if cls.api == "ollama" else "/v1/") + cls.path, body | fields

    def __init__(self, url, stream):
        self.url, self.stream = url, stream
        self.history = [{"role": "user", "content": "Please help."}]
        self.on_text = lambda piece: None
        self.wrap = lambda client: client

    @property
    def openai(self):
        return self.wrap(_client(openai.OpenAI).with_options(base_url=f"{self.url}/v1"))

    def ask(self, *tools, choice=None, limit=None, **options):
        """`choice` is `forced` or `none`."""
        self._tools = tools or [WEATHER]
        self.last = self._ask([self.offer(tool) for tool in self._tools], choice, limit, {"model": "m"} | options)
        return self.last

    def go_on(self, **options):
        """The next turn: a result for each call, or else more words from the user."""
        ids = [call_id for call_id, _, _ in self.last.raw]
        self.history += self.results(ids) if ids else [{"role": "user", "content": "Go on."}]
        return self.ask(*self._tools, **options)

    def _read(self, stream, text_type, text_field):
        events = []
        for event in stream:
            events.append(event)
            if event.type == text_type:
                self.on_text(getattr(event, text_field))
        return events


def first_keep_alive(app, api, **fields):
    """The first event of a stream in which nothing is said."""
    path, body = api.streamed_request(**fields)
    with app.server.http.stream("POST", app.url + path, json=body) as response:
        events = (json.loads(line.removeprefix("data:")) for line in response.iter_lines() if "{" in line)
        return next(events) if api.api in ("ollama", "gemini") else (next(events), next(events))[1]


def says_nothing(event):
    if "candidates" in event:
        return event["candidates"] == [{"index": 0, "content": {"role": "model", "parts": [{"text": ""}]}}]
    if "done" in event:
        return (event["message"], event["done"]) == ({"role": "assistant", "content": ""}, False)
    return event.get("type") in ("ping", "response.in_progress") or event["choices"][0]["delta"] == {}


class Chat(Conversation):
    api, path = "chat", "chat/completions"

    @staticmethod
    def offer(tool):
        return {"type": "function", "function": tool}

    def results(self, ids):
        return [{"role": "tool", "tool_call_id": call_id, "content": "done"} for call_id in ids]

    def _ask(self, tools, choice, limit, options):
        options |= {"messages": self.history, "tools": tools} | ({"max_tokens": limit} if limit else {})
        options |= {"tool_choice": {"forced": "required", "none": "none"}[choice]} if choice else {}
        chunks = []
        if self.stream:
            with self.openai.chat.completions.stream(stream_options={"include_usage": True}, **options) as stream:
                events = self._read(stream, "content.delta", "delta")
                completion = stream.current_completion_snapshot
            chunks = [_plain(event.chunk) for event in events if event.type == "chunk"]
            choices = [choice for chunk in chunks for choice in chunk["choices"]]
            assert len({chunk["id"] for chunk in chunks}) == 1
            assert sum("finish_reason" in choice for choice in choices) == 1
            assert sum("role" in choice["delta"] for choice in choices) == 1
            assert sum("usage" in chunk for chunk in chunks) <= 1
            report = next((chunk["toolmend"] for chunk in chunks if "toolmend" in chunk), None)
        else:
            completion = self.openai.chat.completions.create(**options)
            report = completion.model_extra.get("toolmend")
        choice, usage = completion.choices[0], completion.usage
        self.history = [*self.history, _plain(choice.message)]
        raw = [(item.id, item.function.name, item.function.arguments) for item in choice.message.tool_calls or ()]
        finish = {"tool_calls": "calls"}.get(choice.finish_reason, choice.finish_reason)
        tokens = usage and (usage.prompt_tokens, usage.completion_tokens)
        return Seen(completion.id, choice.message.content or "", raw, finish, tokens, report, chunks)


class Responses(Conversation):
    api = path = "responses"

    @staticmethod
    def offer(tool):
        return {"type": "function", **tool}

    def results(self, ids):
        return [{"type": "function_call_output", "call_id": call_id, "output": "done"} for call_id in ids]

    def go_on_by_id(self, **options):
        self.history = []
        return self.go_on(**(options or {"previous_response_id": self.last.id}))

    def _ask(self, tools, choice, limit, options):
        options |= {"input": self.history, "tools": tools} | ({"max_output_tokens": limit} if limit else {})
        options |= {"tool_choice": {"forced": "required", "none": "none"}[choice]} if choice else {}
        events = []
        if self.stream:
            with self.openai.responses.stream(**options) as stream:
                events = self._read(stream, "response.output_text.delta", "delta")
            response, events = events[-1].response, list(map(_plain, events))
            _assert_coherent(events, _plain(response))
        else:
            response = self.openai.responses.create(**options)
        self.history = self.history + list(map(_plain, response.output))
        raw = [(item.call_id, item.name, item.arguments) for item in response.output if item.type == "function_call"]
        finish = "length" if response.status == "incomplete" else "calls" if raw else "stop"
        tokens = response.usage and (response.usage.input_tokens, response.usage.output_tokens)
        return Seen(response.id, response.output_text, raw, finish, tokens, _plain(response).get("toolmend"), events)


def _assert_coherent(events, response):
    """Numbers have no gaps, and every event that carries a text or arguments agrees with the final output."""
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert {event["response"]["id"] for event in events if "response" in event} == {response["id"]}
    for kind in ("added", "done"):
        items = [event for event in events if event["type"] == f"response.output_item.{kind}"]
        assert [(e["output_index"], e["item"]["id"]) for e in items] == list(
            enumerate(i["id"] for i in response["output"])
        )
    for index, item in enumerate(response["output"]):
        own = [event for event in events if event.get("output_index") == index]
        said = item.get("arguments") or "".join(part["text"] for part in item.get("content", ()))
        assert "".join(event.get("delta", "") for event in own) == said
        holders = [place for e in own if e["type"].endswith(".done") for place in (e, e.get("item"), e.get("part"))]
        assert {place[key] for place in filter(None, holders) for key in ("arguments", "text") if key in place} <= {
            said
        }


class Messages(Conversation):
    api = path = "messages"

    @staticmethod
    def offer(tool):
        return {"input_schema" if key == "parameters" else key: value for key, value in tool.items()}

    def results(self, ids):
        return [
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": i, "content": "done"} for i in ids]}
        ]

    def _ask(self, tools, choice, limit, options):
        options |= {"messages": self.history, "tools": tools, "max_tokens": limit or 4096}
        options |= {"tool_choice": {"type": {"forced": "any", "none": "none"}[choice]}} if choice else {}
        client, events = self.wrap(_client(anthropic.Anthropic).with_options(base_url=self.url)), []
        if self.stream:
            with client.messages.stream(**options) as stream:
                events = list(map(_plain, self._read(stream, "text", "text")))
                message = stream.get_final_message()
            for kind in ("start", "stop"):
                indexes = [event["index"] for event in events if event["type"] == f"content_block_{kind}"]
                assert indexes == list(range(len(message.content)))
            (report,) = [event.get("toolmend") for event in events if event["type"] == "message_delta"]
        else:
            message = client.messages.create(**options)
            report = message.model_extra.get("toolmend")
        blocks = list(map(_plain, message.content))
        self.history = [*self.history, {"role": "assistant", "content": blocks}]
        raw = [(b.id, b.name, json.dumps(b.input, ensure_ascii=False)) for b in message.content if b.type == "tool_use"]
        finish = {"tool_use": "calls", "end_turn": "stop", "max_tokens": "length"}.get(message.stop_reason)
        text = "".join(block.get("text", "") for block in blocks)
        tokens = message.usage.input_tokens, message.usage.output_tokens
        return Seen(message.id, text, raw, finish or message.stop_reason, tokens, report, events)


class _Tap:
    """Keeps the bytes that an HTTP client gets, since these SDKs drop the fields that they don't know."""

    def __init__(self, http):
        self._body, self._send = b"", http.send
        http.send = self._tapped

    def _tapped(self, request, *, stream=False, **options):
        got = self._send(request, stream=True, **options)
        response = httpx.Response(got.status_code, headers=got.headers, content=self._kept(got), request=request)
        if not stream:
            response.read()
        return response

    def _kept(self, response):
        with closing(response):
            for chunk in response.iter_raw():
                self._body += chunk
                yield chunk

    @property
    def documents(self):
        return [json.loads(line.removeprefix(b"data: ")) for line in self._body.split(b"\n") if line.strip()]


@cache
def _transport():
    return httpx.HTTPTransport()


class Ollama(Conversation):
    api, path = "ollama", "api/chat"
    offer = staticmethod(Chat.offer)

    def results(self, ids):
        return [{"role": "tool", "tool_name": name, "content": "done"} for _, name, _ in self.last.raw]

    def _ask(self, tools, choice, limit, options):
        assert choice is None, "Ollama has no tool_choice"
        headers = {"authorization": "Bearer sk-test-key"} | options.pop("extra_headers", {})
        client = self.wrap(ollama.Client(self.url, transport=_transport(), headers=headers, timeout=60))
        tap, chunks = _Tap(client._client), []
        # The SDK would drop most keywords of a schema.
        request = {"messages": self.history, "tools": tools, "stream": self.stream}
        request |= options.pop("extra_body", {}) | options
        request |= {"options": {"num_predict": limit}} if limit else {}
        reply = client._request(ollama.ChatResponse, "POST", "/api/chat", json=request, stream=self.stream)
        for chunk in reply if self.stream else [reply]:
            chunks.append(chunk)
            if chunk.message.content and self.stream:
                self.on_text(chunk.message.content)
        assert [chunk.done for chunk in chunks] == [False] * (len(chunks) - 1) + [True]

        text, last = "".join(chunk.message.content for chunk in chunks), chunks[-1]
        thinking = "".join(chunk.message.thinking or "" for chunk in chunks)
        calls = [entry for line in tap.documents for entry in line["message"].get("tool_calls", ())]
        functions = [entry.function for chunk in chunks for entry in chunk.message.tool_calls or ()]
        self.history = [
            *self.history,
            {"role": "assistant", "content": text, "thinking": thinking, "tool_calls": calls},
        ]
        raw = [
            (entry.get("id"), function.name, json.dumps(function.arguments, ensure_ascii=False))
            for entry, function in zip(calls, functions, strict=True)
        ]
        finish = "calls" if raw and last.done_reason == "stop" else last.done_reason
        tokens = last.prompt_eval_count, last.eval_count
        return Seen("", text, raw, finish, tokens, tap.documents[-1].get("toolmend"), tap.documents * self.stream)


class Gemini(Conversation):
    api, path = "gemini", "models/m:generateContent"

    def __init__(self, url, stream):
        super().__init__(url, stream)
        self.history = self.contents_of(self.history)

    @staticmethod
    def contents_of(messages):
        """Messages that have only text."""
        return [
            {"role": {"assistant": "model"}.get(said["role"], said["role"]), "parts": [{"text": said["content"]}]}
            if "content" in said
            else said
            for said in messages
        ]

    @staticmethod
    def offer(tool):
        declared = {"parametersJsonSchema" if key == "parameters" else key: value for key, value in tool.items()}
        return {"functionDeclarations": [declared]}

    def results(self, ids):
        named = [{"name": name} | ({"id": call_id} if call_id else {}) for call_id, name, _ in self.last.raw]
        parts = [{"functionResponse": names | {"response": {"output": "done"}}} for names in named]
        return [{"role": "user", "parts": parts}]

    def _ask(self, tools, choice, limit, options):
        http = {"base_url": self.url, "headers": options.pop("extra_headers", None), "timeout": 60_000}
        http["extra_body"] = options.pop("extra_body", None)
        http |= {"httpx_client": httpx.Client(transport=_transport()), "httpx_async_client": _idle_async_client()}
        client = self.wrap(genai.Client(api_key="sk-test-key", http_options=http))
        tap, chunks = _Tap(client._api_client._httpx_client), []
        config = {"tools": tools, "max_output_tokens": limit, "automatic_function_calling": {"disable": True}}
        if choice:
            config["tool_config"] = {"function_calling_config": {"mode": {"forced": "ANY", "none": "NONE"}[choice]}}
        send = client.models.generate_content_stream if self.stream else client.models.generate_content
        contents = [
            genai.types.Content.model_validate_json(json.dumps(each)) for each in self.contents_of(self.history)
        ]
        reply = send(model=options.pop("model"), contents=contents, config=config | options)
        for chunk in reply if self.stream else [reply]:
            chunks.append(chunk)
            for part in chunk.parts or () if self.stream else ():
                if part.text and not part.thought:
                    self.on_text(part.text)
        reasons = [chunk.candidates[0].finish_reason for chunk in chunks]
        assert reasons[-1] and not any(reasons[:-1])

        parts = [part for chunk in chunks for part in chunk.parts or ()]
        said = [part.model_dump(mode="json", exclude_none=True, by_alias=True) for part in parts]
        self.history = [*self.history, *[{"role": "model", "parts": said}] * bool(said)]
        calls = [part.function_call for part in parts if part.function_call]
        raw = [(call.id, call.name, json.dumps(call.args, ensure_ascii=False)) for call in calls]
        finish = {"STOP": "calls" if raw else "stop", "MAX_TOKENS": "length"}.get(reasons[-1].value, reasons[-1].value)
        text = "".join(part.text or "" for part in parts if not part.thought)
        usage = chunks[-1].usage_metadata
        tokens = usage and (usage.prompt_token_count, usage.candidates_token_count)
        report = tap.documents[-1].get("toolmend")
        return Seen(chunks[-1].response_id, text, raw, finish, tokens, report, tap.documents * self.stream)


@cache
def _idle_async_client():
    return httpx.AsyncClient()


APIS = (Chat, Responses, Messages, Ollama, Gemini)
