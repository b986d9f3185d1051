"""A Chat Completions stream: text goes on as it comes, and calls, finish and usage wait for the end."""

import io
from typing import Any

from proxy.dialects import envelope, sse
from proxy.dialects.base import NewScanner, Stream
from proxy.dialects.call_errors import error_object
from proxy.dialects.chat import wire
from proxy.dialects.chat.fragments import Fragments
from proxy.dialects.chat.text_chunks import mere_text
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.neutral import Delivery, FinalChoice, Reply, Turn, UpstreamCallError
from proxy.errors import bad_upstream_reply
from proxy.repair.leaks.scanner import Scanner

_MAX_CHOICES = 256
_HEAD = ("id", "object", "created", "model", "system_fingerprint", "service_tier")


class _Choice:
    def __init__(self, scanner: Scanner | None) -> None:
        self.fragments = Fragments()
        self.scanner = scanner
        self.sent = 0
        self.role_sent = False
        self.closing_fields: Json = {}

    def release(self, piece: str) -> str:
        """Takes the next piece of text, and returns the text that may go now."""
        text = self.fragments.text
        start, end = text.tell(), text.tell() + text.write(piece)
        if self.scanner and piece:
            self.scanner.feed(piece)
        free = self.scanner.released if self.scanner else end
        if self.sent != start or free != end:
            text.seek(self.sent)
            piece = text.read(free - self.sent)
            text.seek(0, io.SEEK_END)
        self.sent = free
        return piece


class ChatStream(Stream):
    def __init__(self, new_scanner: NewScanner, model: str, *, legacy: bool) -> None:
        super().__init__(new_scanner)
        self._model = model
        self._legacy = legacy
        self._choices: dict[int, _Choice] = {}
        self._head: Json = {}
        self._closing_fields: Json = {}
        self._usage: Json | None = None
        self._usage_chunk: Json | None = None
        self._done = False
        self._last_was_empty = False
        self._in_text = False

    def feed(self, event: sse.Event) -> bytes:
        if not event.data:
            return event.raw
        if event.data.startswith(b"[DONE]"):
            self._done = True
            return b""
        if self._in_text and not event.name and self._pass_text(mere_text(event.data, self._head.get("id"))):
            return event.raw
        self._in_text = False
        chunk = self._decode(event.data)
        if event.name == "error" or not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            return self._failed(chunk)
        if "x_groq" in chunk:
            if (groq := object_at(chunk, "x_groq")).get("error"):
                return self._failed(groq)
            self._usage = object_at(groq, "usage") or self._usage
        changed = False
        if usage := chunk.get("usage"):
            self._usage, self._usage_chunk, changed = usage if isinstance(usage, dict) else None, chunk, True
            del chunk["usage"]
        choices = objects(chunk.get("choices"))
        if not choices:
            return b"" if changed else event.raw
        # Azure's filter results come in chunks with an empty object and no id.
        if chunk.get("object") == "" and not any(choice.get("delta") for choice in choices):
            return event.raw
        if not self._head:
            self._head = {key: chunk[key] for key in _HEAD if key in chunk}
        elif chunk.get("id") != self._head.get("id"):
            chunk["id"], changed = self._head.get("id"), True
        going = []
        for choice in choices:
            edited = self._read_choice(choice, chunk)
            changed |= edited
            if not edited or choice["delta"] or choice.get("logprobs"):
                going.append(choice)
        if not changed:
            self._in_text = 0 in self._choices and object_at(choices[0], "delta").get("content") is not None
            return event.raw
        return sse.frame(envelope.dumps(chunk | {"choices": going})) if going else b""

    def _pass_text(self, text: str) -> bool:
        state = self._choices[0]
        if not text or (state.scanner and not state.scanner.pass_plain(text)):
            return False
        self._keep(len(text))
        state.sent += state.fragments.text.write(text)
        self._last_was_empty = False
        return True

    def _read_choice(self, choice: Json, chunk: Json) -> bool:
        """Leaves in `choice` what may go now. Returns whether that is a change."""
        state = self._choice(choice.get("index"))
        delta = object_at(choice, "delta")
        going = {}
        for key, value in delta.items():
            if key == "content" and isinstance(value, str):
                self._keep(len(value))
                if (text := state.release(value)) or not value:
                    going[key] = text
                if state.scanner and state.scanner.held:
                    self.holding = True
                    self._mind_limits(call_size=state.scanner.held * state.scanner.in_call)
            elif key in ("tool_calls", "function_call") and value:
                self._read_calls(state, objects(value) if key == "tool_calls" else [{"index": 0, "function": value}])
            elif key != "role" or not state.role_sent:
                going[key] = value
                if value is not None and key != "role":
                    self._keep(len(value if isinstance(value, str) else str(value)))
                    state.fragments.add_other(key, value)
        if state.scanner and state.fragments.calls:
            state.scanner = None  # beside a native call, text is text
            if held := state.release(""):
                going["content"] = text_at(going, "content") + held
        if not state.role_sent:
            going["role"], state.role_sent = going.get("role") or "assistant", True
        self._last_was_empty = not any(value for key, value in delta.items() if key != "role")
        reason = choice.get("finish_reason")
        if not reason and going == delta:
            return False
        if reason:
            # Some servers put a finish reason on every chunk. A cut must not be forgotten.
            if state.fragments.finish_reason != "length":
                state.fragments.finish_reason = str(reason)
            self._closing_fields = {k: v for k, v in chunk.items() if k != "choices"}
            state.closing_fields = {k: v for k, v in choice.items() if k not in ("delta", "logprobs")}
            choice["finish_reason"] = None
        choice["delta"] = going if any(going.values()) or "reasoning_content" in going else {}
        return True

    def _read_calls(self, state: _Choice, fragments: list[Json]) -> None:
        self.holding = True
        for fragment in fragments:
            size = state.fragments.add_call(fragment)
            self._keep(
                len(str(fragment)) if len(fragment) > 2 else len(text_at(object_at(fragment, "function"), "arguments"))
            )
            self._mind_limits(call_size=size, calls=len(state.fragments.calls))

    def _choice(self, index: Any) -> _Choice:
        index = index if type(index) is int else 0
        if index not in self._choices:
            if len(self._choices) >= _MAX_CHOICES:
                raise bad_upstream_reply(f"the reply has more than {_MAX_CHOICES} choices")
            self._choices[index] = _Choice(self._new_scanner() if self._new_scanner else None)
        return self._choices[index]

    def reply(self) -> Reply:
        states = [state for _, state in sorted(self._choices.items())] or [self._choice(0)]
        turns = [wire.read_turn(state.fragments.message(), state.fragments.finish_reason) for state in states]
        for turn, state in zip(turns, states, strict=True):
            turn.may_leak = bool(state.scanner and state.scanner.held)
        call_error = self.call_error or wire.call_error_of(turns)
        if not (call_error or self._done or all(state.fragments.finish_reason for state in states)):
            # This is all that is left of Ollama's "error parsing tool call" in a stream.
            if not self._last_was_empty or len(turns) > 1 or turns[0].calls:
                raise bad_upstream_reply("the stream ended before the reply did")
            call_error = UpstreamCallError(presumed=True)
        return Reply(turns, self._usage, call_error, self._head or None)

    def keep_alive(self) -> bytes:
        return self._chunk(min(self._choices, default=0), {})

    def finish(self, delivery: Delivery) -> bytes:
        indexes = sorted(self._choices) or [0]
        ends = zip(indexes, delivery.attempts[0].turns, delivery.endings, strict=True)
        out = [self._end_choice(index, first, ending, delivery.report) for index, first, ending in ends]
        if delivery.usage and (self._usage_chunk is not None or not self._usage):
            chunk = {**(self._usage_chunk or {}), **self._head, "choices": [], "usage": delivery.usage}
            out.append(sse.frame(envelope.dumps(chunk)))
        return b"".join(out) + sse.frame(b"[DONE]")

    def _end_choice(self, index: int, first: Turn, ending: FinalChoice, report: Json | None) -> bytes:
        state = self._choice(index)
        deltas: list[Json] = [{"content": text} for text in (ending.text[state.sent :], ending.sequel) if text]
        calls = wire.write_calls(ending, first)
        if self._legacy:
            deltas += [{"function_call": call["function"]} for call in calls[:1]]
        else:
            deltas += [{"tool_calls": [call | {"index": position}]} for position, call in enumerate(calls)]
        closing = state.closing_fields | {"finish_reason": wire.finish_reason(ending, first, legacy=self._legacy)}
        outer = self._closing_fields | ({"toolmend": report} if report else {})
        return b"".join(self._chunk(index, delta) for delta in deltas) + self._chunk(index, {}, closing, outer)

    def _chunk(self, index: int, delta: Json, closing: Json | None = None, outer: Json | None = None) -> bytes:
        self._head = self._head or wire.new_head("chat.completion.chunk", self._model)
        state = self._choice(index)
        if not state.role_sent:
            delta, state.role_sent = {"role": "assistant", **delta}, True
        choice = {"finish_reason": None, **(closing or {}), "index": index, "delta": delta}
        return sse.frame(envelope.dumps({**self._head, **(outer or {}), "choices": [choice]}))

    def error(self, body: Any) -> bytes:
        return sse.frame(envelope.dumps({"error": error_object(body) or {"message": "upstream: the stream failed"}}))
