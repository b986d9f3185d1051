"""One conversation through an official SDK, with the same face for each API."""

import json
from dataclasses import dataclass
from functools import cache

import anthropic
import openai

from tests.support.tools import WEATHER

STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError)
ERRORS = (openai.APIError, anthropic.APIError)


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


class Conversation:
    def __init__(self, url, stream):
        self.url, self.stream = url, stream
        self.history = [{"role": "user", "content": "Please help."}]
        self.on_text = lambda piece: None

    @property
    def openai(self):
        return _client(openai.OpenAI).with_options(base_url=f"{self.url}/v1")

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
        client, events = _client(anthropic.Anthropic).with_options(base_url=self.url), []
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


APIS = (Chat, Responses, Messages)
