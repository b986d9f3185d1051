"""A Messages stream. Blocks are renumbered, because the SDK takes an index for a position in a list."""

import io
from collections import defaultdict
from contextlib import suppress
from typing import Any

from msgspec import Raw

from proxy.core.model.reply import Reply
from proxy.dialects import envelope, sse
from proxy.dialects.call_errors import error_object
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.messages import wire
from proxy.dialects.ordered import OVERHEAD_BYTES, OrderedStream, Role, Waiting
from proxy.dialects.parts import Part, Placed, place
from proxy.dialects.text_gate import NewScanner, new_buffer
from proxy.errors import bad_upstream_reply


def _frame(event: Json) -> bytes:
    return sse.frame(envelope.dumps(event), text_at(event, "type"))


class MessagesStream(OrderedStream):
    def __init__(self, new_scanner: NewScanner, model: str) -> None:
        super().__init__(new_scanner)
        self._model = model
        self._message: Json | None = None
        self._by_index: dict[str, Part] = {}
        self._thinking: dict[Part, io.StringIO] = defaultdict(new_buffer)
        self._hosted_inputs: dict[Part, io.StringIO] = defaultdict(new_buffer)
        self._ending: Json = {}
        self._stop: Json = {}

    # Reading

    def feed(self, event: sse.Event) -> bytes:
        if not event.data:
            return event.raw
        if event.data.startswith(b"[DONE]"):
            return b""
        data = self._decode(event.data)
        # llama.cpp's error event holds the bare error, whose `type` is not "error".
        if not isinstance(data, dict) or data.get("error") or event.name == "error":
            return self._failed(data)

        raw = event.raw
        match data.get("type", event.name):
            case "content_block_delta":
                return self._read_delta(self._started_part(data), data, raw)
            case "error":
                return self._failed(data)
            case "ping":
                return raw
            case "message_start":
                return self._start(data, raw)
            case "content_block_start":
                return self._open(data, raw)
            case "content_block_stop":
                part = self._started_part(data)
                part.closed = True
                return self._pass_on(part, data, raw, "closes")
            case "message_delta":
                merged = {key: object_at(self._ending, key) | object_at(data, key) for key in ("delta", "usage")}
                self._ending |= data | merged
                return b""
            case "message_stop":
                self._stop = data
                return b""
        return self._pass_on(self._by_index.get(repr(data.get("index"))), data, raw, "other")

    def _pass_on(self, part: Part | None, data: Json, raw: bytes, role: Role) -> bytes:
        # A call's events are written anew once it is checked.
        if part and part.kind == "call":
            return b""
        return self._send_about(part, data, raw, role)

    def _started_part(self, data: Json) -> Part:
        part = self._by_index.get(repr(data.get("index")))
        if part is None:
            raise bad_upstream_reply("an event belongs to a block that was never started")
        return part

    def _start(self, data: Json, raw: bytes) -> bytes:
        if self._message is not None:
            return b""
        self._message = object_at(data, "message")
        blocks = objects(self._message.get("content"))
        if not blocks:
            return raw
        # A reply that resumes after a call from code comes with its blocks already in place.
        for block in blocks:
            self._keep(len(str(block)))
            part = self._add(wire.new_part(block))
            if part.kind == "text":
                self._write_text(part, text_at(block, "text"))
            self._queue.append(Waiting(part, {}, role="whole", end=part.written.tell()))
        self.holding = True
        return _frame(data | {"message": self._message | {"content": []}})

    def _open(self, data: Json, raw: bytes) -> bytes:
        self._keep(OVERHEAD_BYTES + len(raw))
        block = object_at(data, "content_block")
        part = self._add(wire.new_part(dict(block)))
        self._by_index[repr(data.get("index"))] = part
        text = text_at(block, "text")
        if part.kind != "text" or not text:
            return self._send(Waiting(part, data, raw, "opens"))
        # Text that comes with the opening is made a delta, so that it can wait.
        out = self._send(Waiting(part, data | {"content_block": block | {"text": ""}}, None, "opens"))
        delta = _delta_event(data.get("index"), {"type": "text_delta", "text": text})
        return out + self._send_text(part, delta, None, text)

    def _read_delta(self, part: Part, data: Json, raw: bytes) -> bytes:
        delta = object_at(data, "delta")
        kind = delta.get("type")
        if part.kind == "text" and kind == "text_delta":
            return self._send_text(part, data, raw, text_at(delta, "text"))
        if part.kind == "call":
            self._write_arguments(part, arguments_text(delta.get("partial_json")))
            return b""

        # A re-prompt must send each block back whole.
        match kind:
            case "thinking_delta":
                self._keep(self._thinking[part].write(text_at(delta, "thinking")))
            case "input_json_delta":
                self._keep(self._hosted_inputs[part].write(text_at(delta, "partial_json")))
            case "signature_delta" | "compaction_delta":
                fields = {key: value for key, value in delta.items() if key != "type"}
                self._keep(len(str(fields)))
                part.wire |= fields
        return self._send(Waiting(part, data, raw))

    def reply(self) -> Reply:
        last_delta = object_at(self._ending, "delta")
        if not (self.call_error or self._stop or last_delta.get("stop_reason")):
            raise bad_upstream_reply("the stream ended before the reply did")
        for part, thinking in self._thinking.items():
            part.wire["thinking"] = text_at(part.wire, "thinking") + thinking.getvalue()
        for part, written in self._hosted_inputs.items():
            with suppress(ValueError, RecursionError):
                part.wire["input"] = envelope.loads(written.getvalue().encode())
        message = (self._message or {}) | last_delta
        counted = {key: count for key, count in object_at(self._ending, "usage").items() if count is not None}
        message["usage"] = object_at(message, "usage") | counted
        return self._with_stream_state(wire.read_reply(message, self.parts))

    # Writing

    def keep_alive(self) -> bytes:
        return self._opening() + _frame({"type": "ping"})

    def finish(self, delivery: Delivery) -> bytes:
        out = self._opening() + self._drain(place(self.parts, delivery.endings[0], signed_reasoning=True))
        own_delta = {"stop_reason": delivery.attempts[0].turns[0].reason} | object_at(self._ending, "delta")
        delta = own_delta | wire.stop_fields(delivery)

        usage = delivery.usage
        if usage is delivery.attempts[0].usage:
            usage = self._ending.get("usage") or usage
        closing = {"type": "message_delta", "delta": delta, "usage": usage or {"output_tokens": 0}}
        out += _frame(self._ending | closing | delivery.report_field)
        return out + _frame(self._stop or {"type": "message_stop"})

    def error(self, body: Any) -> bytes:
        error = {"type": "api_error", "message": "upstream: the stream failed"} | error_object(body)
        return _frame({"type": "error", "error": error})

    def _opening(self) -> bytes:
        if self._message is not None:
            return b""
        self._message = wire.made_up_message(self._model)
        return _frame({"type": "message_start", "message": self._message})

    def _relay(self, waiting: Waiting, text: str | None) -> bytes:
        event, part = waiting.event, waiting.part
        if part is None:
            return waiting.raw or _frame(event)
        if waiting.role == "text" and text is not None:
            event = event | {"delta": event["delta"] | {"text": text}}
        elif waiting.raw and event.get("index") == part.index:
            return waiting.raw
        return _frame(event | {"index": part.index})

    def _whole_part(self, placed: Placed, index: int) -> bytes:
        block, deltas = _split(placed)
        out = _frame({"type": "content_block_start", "index": index, "content_block": block})
        out += b"".join(_frame(_delta_event(index, delta)) for delta in deltas)
        return out + self._closing(placed, index)

    def _closing(self, placed: Placed, index: int) -> bytes:
        return _frame({"type": "content_block_stop", "index": index})


def _delta_event(index: Any, delta: Json) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": delta}


def _split(placed: Placed) -> tuple[Json, list[Json]]:
    """A block as it opens, and the deltas that fill it."""
    block = wire.write_block(placed)
    if placed.call:
        is_as_written = isinstance(block["input"], Raw)
        text = placed.call.arguments if is_as_written else envelope.dumps(block["input"]).decode()
        return wire.call_block(placed.call), [{"type": "input_json_delta", "partial_json": text}]
    if block.get("type") == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
    return block, []
