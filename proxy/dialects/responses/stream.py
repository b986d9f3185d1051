"""A Responses stream: one response id, and gapless numbers, across all attempts."""

from typing import Any

from proxy.dialects import envelope, sse
from proxy.dialects.base import NewScanner
from proxy.dialects.call_errors import error_object
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.neutral import Delivery, Reply
from proxy.dialects.ordered import OrderedStream, Part, Placed, Waiting
from proxy.dialects.responses import wire
from proxy.errors import bad_upstream_reply

_BEGINNINGS = ("response.created", "response.queued", "response.in_progress")
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_ARGUMENT_DELTAS = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")


class ResponsesStream(OrderedStream):
    def __init__(self, new_scanner: NewScanner, model: str, *, in_conversation: bool) -> None:
        super().__init__(new_scanner)
        self._model = model
        self._in_conversation = in_conversation
        self._begun: Json | None = None
        self._end: Json = {}
        self._sequence = 0
        self._by_index: dict[int, Part] = {}
        self._by_id: dict[str, Part] = {}
        self._items: dict[int, Json] = {}

    def feed(self, event: sse.Event) -> bytes:
        if not event.data or event.data.startswith(b"[DONE]"):
            return b"" if event.data else event.raw
        data = self._decode(event.data)
        kind = data.get("type", event.name) if isinstance(data, dict) else "error"
        if kind == "response.output_text.delta" and (part := self._part_of(data)) and part.kind == "text":
            return self._send(Waiting(part, data, event.raw, "text", self._write(part, text_at(data, "delta"))))
        if kind == "error" or data.get("error"):
            return self._failed(data)
        if kind in _BEGINNINGS:
            return self._begin(data, event.raw)
        if kind in _ENDS:
            return self._read_end(data)
        part = self._part_of(data)
        if kind == "response.output_item.added" or (kind == "response.output_item.done" and part is None):
            return self._open(data, event.raw)
        if part is None:
            if "function_call" in str(kind):
                return b""  # its call shows up whole in a later event, and is checked then
            return self._send(Waiting(None, data, event.raw))
        if kind == "response.output_item.done":
            self._close(part, object_at(data, "item"))
        if part.kind == "call":
            self._write(part, text_at(data, "delta") if kind in _ARGUMENT_DELTAS else "")
            if kind == "response.function_call_arguments.done":
                part.wire["arguments"] = data.get("arguments")
            return b""
        if part.kind == "text" and not part.written.tell() and data.get("content_index") in (0, None):
            self._write(part, text_at(data, "text") or text_at(object_at(data, "part"), "text"))
        role: Any = "closes" if kind == "response.output_item.done" else "other"
        return self._send(Waiting(part, data, event.raw, role, (0, part.written.tell())))

    def _part_of(self, data: Json) -> Part | None:
        index = data.get("output_index")
        known = self._by_id.get(text_at(data, "item_id") or text_at(object_at(data, "item"), "id"))
        by_index = self._by_index.get(index) if type(index) is int else None
        # llama.cpp sends no index, and some gateways change an item's id from event to event.
        return by_index or known or self._by_id.get(text_at(object_at(data, "item"), "call_id"))

    def _begin(self, data: Json, raw: bytes) -> bytes:
        response = object_at(data, "response")
        self._begun = self._begun or response | {"output": []}
        if response.get("output"):
            return self._frame(data | {"response": response | {"output": []}})
        return self._frame(data, raw)

    def _open(self, data: Json, raw: bytes) -> bytes:
        self._keep(512 + len(raw))
        item = object_at(data, "item")
        if not item:
            return b""
        part = self._add(wire.new_part(dict(item)))
        if type(index := data.get("output_index")) is int:
            self._by_index[index] = part
        self._by_id |= {item[key]: part for key in ("id", "call_id") if text_at(item, key)}
        if data.get("type") == "response.output_item.added":
            return self._send(Waiting(part, data, raw, "opens"))
        self._close(part, item)
        return self._send(Waiting(part, {}, None, "other", (0, part.written.tell())))

    def _close(self, part: Part, item: Json) -> None:
        if part.kind != "call" and wire.new_part(item).kind == "call":
            raise bad_upstream_reply("an output item changed its type")
        kept = {key: part.wire[key] for key in ("name", "call_id", "arguments") if part.wire.get(key)}
        part.wire, part.closed = item | {key: value for key, value in kept.items() if not item.get(key)}, True
        part.wire.setdefault("type", "function_call" if part.kind == "call" else None)
        if part.kind == "text":
            self._write(part, wire.text_of(item)[part.written.tell() :])

    def _read_end(self, data: Json) -> bytes:
        response = object_at(data, "response")
        if data.get("type") == "response.failed":
            return self._failed(
                data | {"error": object_at(response, "error") or {"message": "upstream: the response failed"}}
            )
        self._end = data
        for index, item in enumerate(objects(response.get("output"))):
            part = self._part_of({"item": item}) or self._by_index.get(index)
            if part is None or part.wire.get("type") != item.get("type"):
                part = self._add(wire.new_part(item))
            if not part.closed:
                self._close(part, item)
        return b""

    def reply(self) -> Reply:
        if not (self.call_error or self._end):
            raise bad_upstream_reply("the stream ended before the reply did")
        begun: Json = dict(self._begun or {})
        reply = wire.read_reply(
            object_at(self._end, "response") or begun, self.parts, in_conversation=self._in_conversation
        )
        reply.call_error = self.call_error or reply.call_error
        reply.turns[0].may_leak = self._holds_text
        return reply

    def keep_alive(self) -> bytes:
        opening = self._opening()
        return opening + self._frame({"type": "response.in_progress", "response": self._begun})

    def finish(self, delivery: Delivery) -> bytes:
        out = self._opening()
        first = delivery.attempts[0]
        first.wire = (self._begun or {}) | (first.wire or {}) | {"id": (self._begun or {}).get("id")}
        layout = wire.lay_out(delivery)
        self._items = {id(placed): item for placed, item in layout}
        out += b"".join(self._drain([placed for placed, _ in layout]))
        response = wire.final_response(first.wire, delivery)
        kind = "response.incomplete" if response.get("status") == "incomplete" else "response.completed"
        report = {"toolmend": delivery.report} if delivery.report else {}
        return out + self._frame(self._end | {"type": kind, "response": response, **report})

    def error(self, body: Any) -> bytes:
        error = {"message": "upstream: the stream failed"} | error_object(body)
        # The SDK raises only on a top-level `error`. Other clients read the flat fields, or the failed response.
        if isinstance(body, dict) and body.get("type") == "response.failed":
            response: Json = (self._begun or {}) | object_at(body, "response") | {"output": []}
            response["id"] = (self._begun or response).get("id")
            return self._frame(body | {"response": response, "error": error})
        flat = {key: error.get(key) for key in ("code", "message", "param")}
        return self._frame({"type": "error", **flat, "error": error})

    def _opening(self) -> bytes:
        if self._begun is not None:
            return b""
        self._begun = wire.made_up_response(self._model)
        return self._frame({"type": "response.created", "response": self._begun})

    def _frame(self, event: Json, raw: bytes | None = None) -> bytes:
        number, self._sequence = self._sequence, self._sequence + 1
        if raw and event.get("sequence_number") == number:
            return raw
        return sse.frame(envelope.dumps(event | {"sequence_number": number}), text_at(event, "type"))

    def _relay(self, waiting: Waiting, text: str | None) -> bytes:
        event, part = waiting.event, waiting.part
        if part is None:
            return self._frame(event, waiting.raw)
        if not event:
            part.closed_for_client = True
            return self._item_events(part.wire, part.index or 0)
        if text is None and event.get("output_index") == part.index:
            return self._frame(event, waiting.raw)
        event = event | {"output_index": part.index}
        if text is not None:
            event |= {"delta": text} if waiting.role == "text" else _retold(event, wire.write_item(Placed(part, text)))
        return self._frame(event)

    def _whole_part(self, placed: Placed) -> bytes:
        return self._item_events(self._items[id(placed)], self._open_whole(placed))

    def _item_events(self, item: Json, index: int) -> bytes:
        at = {"item_id": item.get("id"), "output_index": index}
        emptied: Json = {}
        inner: list[Json] = []
        if item.get("type") in ("function_call", "custom_tool_call"):
            key = "arguments" if item["type"] == "function_call" else "input"
            emptied, kind = {key: ""}, f"response.{item['type']}_{key}"
            inner = [
                {"type": f"{kind}.delta", **at, "delta": item.get(key)},
                {"type": f"{kind}.done", **at, "name": item.get("name"), key: item.get(key)},
            ]
        elif item.get("type") == "message":
            emptied = {"content": []}
            for position, content in enumerate(objects(item.get("content"))):
                opening, delta, *closing = _content_events(content, at | {"content_index": position})
                inner += [opening, delta, *closing] if content.get("type") == "output_text" else [opening, closing[-1]]
        added = item | emptied | ({"status": "in_progress"} if emptied else {})
        events = [
            {"type": "response.output_item.added", "output_index": index, "item": added},
            *inner,
            {"type": "response.output_item.done", "output_index": index, "item": item},
        ]
        return b"".join(map(self._frame, events))

    def _closing(self, placed: Placed) -> bytes:
        index = placed.part and placed.part.index
        return self._frame(
            {"type": "response.output_item.done", "output_index": index, "item": self._items[id(placed)]}
        )


def _content_events(content: Json, at: Json) -> list[Json]:
    text = content.get("text")
    return [
        {"type": "response.content_part.added", **at, "part": content | ({"text": ""} if text else {})},
        {"type": "response.output_text.delta", **at, "delta": text, "logprobs": []},
        {"type": "response.output_text.done", **at, "text": text, "logprobs": []},
        {"type": "response.content_part.done", **at, "part": content},
    ]


def _retold(event: Json, message: Json) -> Json:
    """The fields of an event that repeat a message's text, as they are once the text has changed."""
    contents, position = objects(message.get("content")), event.get("content_index", 0)
    content = contents[position] if type(position) is int and 0 <= position < len(contents) else {}
    by_event: dict[str, Json] = {
        "response.output_item.done": {"item": message},
        "response.content_part.done": {"part": content},
        "response.output_text.done": {"text": text_at(content, "text"), "logprobs": []},
    }
    return by_event.get(text_at(event, "type"), {})
