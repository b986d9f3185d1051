"""Ollama's stream, which has an object on each line. Text goes on as it comes, and calls and the last line wait."""

from typing import Any

from proxy.core.model.reply import Call, Reply
from proxy.dialects import envelope
from proxy.dialects.base import Stream
from proxy.dialects.call_errors import error_object
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.ollama import wire
from proxy.dialects.rewrites.shape import without
from proxy.dialects.sse import Event, mind_event_size
from proxy.dialects.text_gate import NewScanner, StreamedText, new_buffer
from proxy.errors import bad_upstream_reply

# JSON allows these in a string, and the Python SDK ends a line at them.
_LINE_BREAKS = {chr(code).encode(): b"\\u%04x" % code for code in (0x85, 0x2028, 0x2029)}


class _Lines:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        self._buffer += chunk
        if b"\n" not in chunk:
            mind_event_size(len(self._buffer))
            return []
        *lines, self._buffer = self._buffer.split(b"\n")
        return [Event("", line, line) for line in (bytes(line).strip() for line in lines) if line]

    def end(self) -> list[Event]:
        return self.feed(b"\n") if self._buffer.rstrip().endswith(b"}") else []


def _line(data: bytes) -> bytes:
    for character, escape in () if data.isascii() else _LINE_BREAKS.items():
        data = data.replace(character, escape)
    # A call's arguments keep the model's spacing, which may span lines.
    return data.translate(None, b"\r\n") + b"\n"


class OllamaStream(Stream):
    content_type = b"application/x-ndjson"

    def __init__(self, new_scanner: NewScanner, model: str) -> None:
        super().__init__(_Lines())
        self._model = model
        self._said = StreamedText(new_scanner)
        self._thinking = new_buffer()
        self._calls: list[Call] = []
        self._last: Json = {}

    def feed(self, event: Event) -> bytes:
        line = self._decode(event.raw)
        if not isinstance(line, dict) or line.get("error"):
            return self._failed(line)
        self._model = text_at(line, "model") or self._model
        message, said = object_at(line, "message"), self._said
        piece = text_at(message, "content")
        self._keep(len(piece) + self._thinking.write(text_at(message, "thinking")))
        released = said.add_text(piece)

        try:
            calls = wire.read_calls(message, event.raw)
        except ValueError:
            raise bad_upstream_reply("the stream's tool_calls are not a list of objects") from None
        if calls:
            self._calls += calls
            self._keep(len(event.raw))
            self._mind_call_count(len(self._calls))
            said.gate.open()
            released += said.take_released()
        self._mind_held_text(said.gate)
        self.holding = bool(self._calls) or said.gate.holds_text
        if not (calls or line.get("done") or released != piece or said.gate.is_sealed):
            return _line(event.raw)

        # They spell out the text, and the markup of a call.
        line = line if released == piece and not (calls or said.gate.is_sealed) else without(line, "logprobs")
        going = without(message, "tool_calls") | {"content": released}
        if line.get("done"):
            self._last = line
            line = wire.new_head(self._model)
        if not any(without(going, "role").values()):
            return b""
        return _line(envelope.dumps(line | {"message": going, "done": False}))

    def reply(self) -> Reply:
        if not (self._last or self.call_error):
            raise bad_upstream_reply("the stream ended before the reply did")
        message = {"content": self._said.text.getvalue(), "thinking": self._thinking.getvalue()}
        reply = wire.read_reply(self._last, message, self._calls)
        reply.call_error = self.call_error
        self._said.as_streamed(reply.turns[0])
        return reply

    def keep_alive(self) -> bytes:
        return self._saying({})

    def finish(self, delivery: Delivery) -> bytes:
        ending = delivery.endings[0]
        text = ending.text[self._said.sent :] + ending.sequel
        out = self._saying({"content": text}) if text else b""
        if ending.calls:
            out += self._saying(wire.call_fields(ending.calls))
        return out + self._saying({}, self._last | wire.closing_fields(delivery))

    def error(self, body: Any) -> bytes:
        if not (isinstance(body, dict) and text_at(body, "error")):
            body = {"error": text_at(error_object(body), "message") or "upstream: the stream failed"}
        return _line(envelope.dumps(body))

    def _saying(self, fields: Json, closing: Json | None = None) -> bytes:
        message = {"role": "assistant", "content": ""} | fields
        return _line(envelope.dumps(wire.new_head(self._model) | (closing or {"done": False}) | {"message": message}))
