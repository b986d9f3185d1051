"""A Messages stream. Blocks are renumbered, because the SDK takes an index for a position in a list."""

import io
from typing import Any

from msgspec import Raw

from proxy.dialects import envelope, sse
from proxy.dialects.base import NewScanner
from proxy.dialects.call_errors import error_object
from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.messages import wire
from proxy.dialects.neutral import Delivery, Reply
from proxy.dialects.ordered import OrderedStream, Part, Placed, Waiting, place
from proxy.errors import bad_upstream_reply


def _frame(event: Json) -> bytes:
    return sse.frame(envelope.dumps(event), text_at(event, "type"))


class MessagesStream(OrderedStream):
    def __init__(self, new_scanner: NewScanner, model: str) -> None:
        super().__init__(new_scanner)
        self._model = model
        self._message: Json | None = None
        self._by_index: dict[str, Part] = {}
        self._thinking: dict[Part, io.StringIO] = {}
        self._ending: Json = {}
        self._stop: Json = {}

    def feed(self, event: sse.Event) -> bytes:
        if not event.data or event.data.startswith(b"[DONE]"):
            return b"" if event.data else event.raw
        data = self._decode(event.data)
        kind = data.get("type", event.name) if isinstance(data, dict) else "error"
        if kind == "error" or data.get("error"):
            return self._failed(data)
        if kind == "ping":
            return event.raw
        if kind == "message_start":
            return self._start(data, event.raw)
        if kind == "content_block_start":
            return self._open(data, event.raw)
        if kind == "message_delta":
            merged = {key: object_at(self._ending, key) | object_at(data, key) for key in ("delta", "usage")}
            self._ending |= data | merged
            return b""
        if kind == "message_stop":
            self._stop = data
            return b""
        part = self._by_index.get(repr(data.get("index")))
        if part is None and kind in ("content_block_delta", "content_block_stop"):
            raise bad_upstream_reply("an event belongs to a block that was never started")
        if part and kind == "content_block_delta":
            return self._delta(part, data, event.raw)
        if part and kind == "content_block_stop":
            part.closed = True
        if part and part.kind == "call":
            return b""
        role: Any = "closes" if kind == "content_block_stop" else "other"
        return self._send(Waiting(part, data, event.raw, role, (0, part.written.tell() if part else 0)))

    def _start(self, data: Json, raw: bytes) -> bytes:
        if self._message is not None:
            return b""
        self._message = object_at(data, "message")
        blocks = objects(self._message.get("content"))
        # A reply that resumes after a call from code comes with its blocks already in place.
        for block in blocks:
            self._keep(len(str(block)))
            part = self._add(wire.new_part(block))
            self._write(part, text_at(block, "text"))
            self._queue.append(Waiting(part, {}))
            self.holding = True
        return _frame(data | {"message": self._message | {"content": []}}) if blocks else raw

    def _open(self, data: Json, raw: bytes) -> bytes:
        self._keep(512 + len(raw))
        block = object_at(data, "content_block")
        part = self._by_index[repr(data.get("index"))] = self._add(wire.new_part(dict(block)))
        if part.kind != "text" or not (text := text_at(block, "text")):
            return self._send(Waiting(part, data, raw, "opens"))
        out = self._send(Waiting(part, data | {"content_block": block | {"text": ""}}, None, "opens"))
        delta = {
            "type": "content_block_delta",
            "index": data.get("index"),
            "delta": {"type": "text_delta", "text": text},
        }
        return out + self._delta(part, delta, None)

    def _delta(self, part: Part, data: Json, raw: bytes | None) -> bytes:
        delta = object_at(data, "delta")
        if part.kind == "call":
            self._write(part, arguments_text(delta.get("partial_json")))
            return b""
        if part.kind == "text" and delta.get("type") == "text_delta":
            return self._send(Waiting(part, data, raw, "text", self._write(part, text_at(delta, "text"))))
        if delta.get("type") == "thinking_delta":
            self._keep(self._thinking.setdefault(part, io.StringIO(newline="")).write(text_at(delta, "thinking")))
        elif delta.get("type") == "signature_delta":
            part.wire["signature"] = delta.get("signature")
        return self._send(Waiting(part, data, raw))

    def reply(self) -> Reply:
        if not (self.call_error or self._stop or object_at(self._ending, "delta").get("stop_reason")):
            raise bad_upstream_reply("the stream ended before the reply did")
        for part, thinking in self._thinking.items():
            part.wire["thinking"] = text_at(part.wire, "thinking") + thinking.getvalue()
        message = (self._message or {}) | object_at(self._ending, "delta")
        counted = {key: count for key, count in object_at(self._ending, "usage").items() if count is not None}
        reply = wire.read_reply(message | {"usage": object_at(message, "usage") | counted}, self.parts)
        reply.call_error = self.call_error or reply.call_error
        reply.turns[0].may_leak = self._holds_text
        return reply

    def keep_alive(self) -> bytes:
        return self._opening() + _frame({"type": "ping"})

    def finish(self, delivery: Delivery) -> bytes:
        ending = delivery.endings[0]
        out = self._opening() + b"".join(self._drain(place(self.parts, ending, signed_reasoning=True)))
        first = delivery.attempts[0]
        delta = {"stop_reason": text_at(first.wire or {}, "stop_reason") or None} | object_at(self._ending, "delta")
        usage = delivery.usage if len(delivery.attempts) > 1 else self._ending.get("usage") or first.usage
        closing = self._ending | {"type": "message_delta", "delta": delta | wire.stop_fields(ending, first)}
        closing |= {"usage": usage or {"output_tokens": 0}} | ({"toolmend": delivery.report} if delivery.report else {})
        return out + _frame(closing) + _frame(self._stop or {"type": "message_stop"})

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
        if part and not event:
            part.closed_for_client = True
            return self._block_events(Placed(part), part.index or 0)
        if waiting.role == "text" and text is not None:
            event = event | {"delta": event["delta"] | {"text": text}}
        elif waiting.raw and (part is None or event.get("index") == part.index):
            return waiting.raw
        return _frame(event | {"index": part.index} if part else event)

    def _whole_part(self, placed: Placed) -> bytes:
        return self._block_events(placed, self._open_whole(placed))

    def _block_events(self, placed: Placed, index: int) -> bytes:
        block, deltas = wire.write_block(placed), []
        if placed.call:
            text = placed.call.arguments if isinstance(block["input"], Raw) else envelope.dumps(block["input"]).decode()
            block, deltas = wire.call_block(placed.call), [{"type": "input_json_delta", "partial_json": text}]
        elif block.get("type") == "text":
            block, deltas = block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        events = [
            {"type": "content_block_start", "index": index, "content_block": block},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]
        return b"".join(map(_frame, events))

    def _closing(self, placed: Placed) -> bytes:
        return _frame({"type": "content_block_stop", "index": placed.part and placed.part.index})
