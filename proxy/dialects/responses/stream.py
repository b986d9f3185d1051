"""A Responses stream: one response id, and gapless numbers, across all attempts."""

from typing import Any

from proxy.core.model.reply import Reply
from proxy.dialects import envelope, sse
from proxy.dialects.call_errors import error_object
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.ordered import OVERHEAD_BYTES, OrderedStream, Waiting
from proxy.dialects.parts import Part, Placed
from proxy.dialects.responses import item_events, wire
from proxy.dialects.responses.layout import Layout, final_response, lay_out
from proxy.dialects.text_gate import NewScanner
from proxy.errors import bad_upstream_reply

_BEGINNINGS = ("response.created", "response.queued", "response.in_progress")
_ENDS = ("response.completed", "response.incomplete")
_ARGUMENT_DELTAS = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")
_REASONING_DELTAS = ("response.reasoning_text.delta", "response.reasoning.delta")
_ITEM_ADDED = "response.output_item.added"
_ITEM_DONE = "response.output_item.done"
# Some servers leave these out of the event that closes an item.
_KEPT_FROM_OPENING = ("name", "namespace", "call_id", "arguments")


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
        self._layout: Layout = {}

    # Reading

    def feed(self, event: sse.Event) -> bytes:
        if not event.data:
            return event.raw
        if event.data.startswith(b"[DONE]"):
            return b""
        data = self._decode(event.data)
        if not isinstance(data, dict):
            return self._failed(data)
        kind = data.get("type", event.name)
        part = self._part_of(data)
        if kind == "response.output_text.delta" and part and part.kind == "text":
            return self._send_text(part, data, event.raw, text_at(data, "delta"))
        return self._read_event(str(kind), part, data, event.raw)

    def _read_event(self, kind: str, part: Part | None, data: Json, raw: bytes) -> bytes:
        if kind == "error" or data.get("error"):
            return self._failed(data)
        if kind == "response.failed":
            error = object_at(data.get("response"), "error") or {"message": "upstream: the response failed"}
            return self._failed(data | {"error": error})
        if kind in _BEGINNINGS:
            return self._begin(data, raw)
        if kind in _ENDS:
            self._read_end(kind, data)
            return b""

        if kind == _ITEM_ADDED or (kind == _ITEM_DONE and part is None):
            return self._open(kind, data, raw)
        if part is not None:
            return self._read_about(part, kind, data, raw)
        if "function_call" in kind or (self._gate.is_sealed and ("text" in kind or "content_part" in kind)):
            return b""  # its item shows up whole in a later event, and is checked then
        return self._send(Waiting(None, data, raw))

    def _read_about(self, part: Part, kind: str, data: Json, raw: bytes) -> bytes:
        if kind == _ITEM_DONE:
            self._close(part, object_at(data, "item"))
        if part.kind == "call":
            if kind in _ARGUMENT_DELTAS:
                self._write_arguments(part, text_at(data, "delta"))
            elif kind == "response.function_call_arguments.done":
                part.wire["arguments"] = data.get("arguments")
            return b""

        if part.kind == "reasoning" and kind in _REASONING_DELTAS:
            self._keep(part.written.write(text_at(data, "delta")))
        # Some servers send no deltas.
        if part.kind == "text" and not part.written.tell() and data.get("content_index") in (0, None):
            self._write_text(part, text_at(data, "text") or text_at(object_at(data, "part"), "text"))
        return self._send_about(part, data, raw, "closes" if kind == _ITEM_DONE else "other")

    def _part_of(self, data: Json) -> Part | None:
        # llama.cpp sends no index, and some gateways change an item's id from event to event.
        index = data.get("output_index")
        if type(index) is int and index in self._by_index:
            return self._by_index[index]
        item = object_at(data, "item")
        item_id = text_at(data, "item_id") or text_at(item, "id")
        return self._by_id.get(item_id) or self._by_id.get(text_at(item, "call_id"))

    def _begin(self, data: Json, raw: bytes) -> bytes:
        response = object_at(data, "response")
        self._begun = self._begun or response | {"output": []}
        if response.get("output"):
            return self._frame(data | {"response": response | {"output": []}})
        return self._frame(data, raw)

    def _open(self, kind: str, data: Json, raw: bytes) -> bytes:
        self._keep(OVERHEAD_BYTES + len(raw))
        item = object_at(data, "item")
        if not item:
            return b""
        part = self._add(wire.new_part(dict(item)))
        index = data.get("output_index")
        if type(index) is int:
            self._by_index[index] = part
        self._by_id |= {item[key]: part for key in ("id", "call_id") if text_at(item, key)}
        if kind == _ITEM_ADDED:
            return self._send(Waiting(part, data, raw, "opens"))
        self._close(part, item)
        return self._send_about(part, {}, None, "whole")

    def _close(self, part: Part, item: Json) -> None:
        if part.kind != "call" and wire.kind_of(item) == "call":
            raise bad_upstream_reply("an output item changed its type")
        left_out = {key: part.wire[key] for key in _KEPT_FROM_OPENING if part.wire.get(key) and not item.get(key)}
        part.wire = item | left_out
        part.wire.setdefault("type", "function_call" if part.kind == "call" else None)
        part.closed = True
        if part.kind == "text":
            self._write_text(part, wire.text_of(item)[part.written.tell() :])
            if self._gate.is_sealed and wire.text_of(item) not in ("", part.written.getvalue()):
                raise bad_upstream_reply("the answer's deltas and its whole text differ")

    def _read_end(self, kind: str, data: Json) -> None:
        self._end = data
        response = object_at(data, "response")
        # Where the response has no status, the event's type tells it.
        if not response.get("status"):
            response = response or dict(self._begun or {})
            data["response"] = response | {"status": kind.removeprefix("response.")}

        # The final output may hold what no event of its own has brought.
        for index, item in enumerate(objects(response.get("output"))):
            part = self._part_of({"item": item}) or self._by_index.get(index)
            if part is None or part.wire.get("type") != item.get("type"):
                part = self._add(wire.new_part(item))
            if not part.closed:
                self._close(part, item)

    def reply(self) -> Reply:
        if not (self.call_error or self._end):
            raise bad_upstream_reply("the stream ended before the reply did")
        response = object_at(self._end, "response") or dict(self._begun or {})
        return self._with_stream_state(wire.read_reply(response, self.parts, in_conversation=self._in_conversation))

    # Writing

    def keep_alive(self) -> bytes:
        opening = self._opening()
        return opening + self._frame({"type": "response.in_progress", "response": self._begun})

    def finish(self, delivery: Delivery) -> bytes:
        out = self._opening()
        begun = self._begun or {}
        first = delivery.attempts[0]
        # The client knows the response by the id that it saw first, and so must its continuation.
        first.wire = begun | (first.wire or {}) | {"id": begun.get("id")}
        self._layout = lay_out(delivery)
        out += self._drain(list(self._layout))
        response = final_response(first.wire, delivery, self._layout)
        kind = "response.incomplete" if response.get("status") == "incomplete" else "response.completed"
        return out + self._frame(self._end | {"type": kind, "response": response} | delivery.report_field)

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
        number = self._sequence
        self._sequence += 1
        if raw and event.get("sequence_number") == number:
            return raw
        return sse.frame(envelope.dumps(event | {"sequence_number": number}), text_at(event, "type"))

    def _relay(self, waiting: Waiting, text: str | None) -> bytes:
        event, part = waiting.event, waiting.part
        if part is None or (text is None and event.get("output_index") == part.index):
            return self._frame(event, waiting.raw)
        event = event | {"output_index": part.index}
        if text is None:
            return self._frame(event)
        if waiting.role == "text":
            return self._frame(event | {"delta": text})
        return self._frame(item_events.retold(event, wire.write_part(part, text)))

    def _whole_part(self, placed: Placed, index: int) -> bytes:
        # A part may go before the ending is laid out, and is then as it came.
        item = placed.part.wire if placed.part and placed not in self._layout else self._layout[placed]
        return b"".join(map(self._frame, item_events.of_whole_item(item, index)))

    def _closing(self, placed: Placed, index: int) -> bytes:
        return self._frame(item_events.done(self._layout[placed], index))
