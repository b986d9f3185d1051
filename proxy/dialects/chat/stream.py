"""A Chat Completions stream: text goes on as it comes, and calls, finish and usage wait for the end."""

from typing import Any

from proxy.core.model.reply import Reply, UpstreamCallError
from proxy.dialects import envelope, sse
from proxy.dialects.base import MAX_CHOICES, Stream
from proxy.dialects.call_errors import error_object
from proxy.dialects.chat import content, signatures, wire
from proxy.dialects.chat.choice import StreamedChoice
from proxy.dialects.chat.fragments import read_fragment
from proxy.dialects.chat.plain_chunks import read_plain_chunk
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, objects
from proxy.dialects.finishes import is_malformed_call
from proxy.dialects.text_gate import NewScanner
from proxy.errors import bad_upstream_reply

_HEAD = ("id", "object", "created", "model", "system_fingerprint", "service_tier")


class ChatStream(Stream):
    def __init__(self, new_scanner: NewScanner, model: str, *, legacy: bool) -> None:
        super().__init__()
        self._new_scanner = new_scanner
        self._model = model
        self._legacy = legacy
        self._choices: dict[int, StreamedChoice] = {}
        self._head: Json = {}
        self._closing_fields: Json = {}
        self._usage: Json | None = None
        self._usage_chunk: Json | None = None
        self._done = False
        self._last_was_empty = False
        self._plain_choice: StreamedChoice | None = None
        """The first choice, once the client has been told its role."""

    # Reading

    def take_plain(self, event: bytes) -> bytes | None:
        state = self._plain_choice
        if state is None or event[:6] != b"data: " or event[event.find(b"\n") :] != b"\n\n" or b"\r" in event:
            return None
        try:
            chunk = read_plain_chunk(event[6:])
        except (ValueError, RecursionError):
            return None
        if chunk.id != self._head.get("id"):
            return None

        delta = chunk.choices[0].delta
        if delta.tool_calls is None:
            if not delta.content or not state.gate.pass_plain(delta.content):
                return None
            self._keep(len(delta.content))
            state.sent += state.text.write(delta.content)
            self._last_was_empty = False
            return event

        piece = delta.tool_calls[0].function.arguments
        call = state.fragments.named_at(delta.tool_calls[0].index)
        if call is None or delta.content is not None or not call.is_function:
            return None
        self._keep(len(piece))
        call.add_arguments(piece)
        self._mind_call_size(call.snapshots.length(call.arguments.tell()))
        self._last_was_empty = False
        return b""

    def feed(self, event: sse.Event) -> bytes:
        data = event.data
        if not data:
            return event.raw
        if (released := self.take_plain(event.raw)) is not None:
            return released
        if data.startswith(b"[DONE]"):
            self._done = True
            return b""
        return self._read_chunk(self._decode(data), event)

    def _read_chunk(self, chunk: Any, event: sse.Event) -> bytes:
        if event.name == "error" or not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            return self._failed(chunk)
        if object_at(chunk, "x_groq").get("error"):
            return self._failed(chunk["x_groq"])

        if "x_groq" in chunk:
            self._usage = object_at(chunk["x_groq"], "usage") or self._usage
        is_changed = False
        if chunk.get("usage"):
            self._usage = object_at(chunk, "usage") or None
            self._usage_chunk = chunk
            del chunk["usage"]
            is_changed = True

        choices = objects(chunk.get("choices"))
        if not choices:
            return b"" if is_changed else event.raw
        # The results of Azure's filter come in chunks with an empty object and no id.
        if chunk.get("object") == "" and not any(choice.get("delta") or choice.get("message") for choice in choices):
            return event.raw

        # The whole stream keeps the id of its first chunk.
        if not self._head:
            self._head = {key: chunk[key] for key in _HEAD if key in chunk}
        if chunk.get("id") != self._head.get("id"):
            chunk["id"] = self._head.get("id")
            is_changed = True
        return self._read_choices(chunk, choices, None if is_changed else event.raw)

    def _read_choices(self, chunk: Json, choices: list[Json], raw: bytes | None) -> bytes:
        """`raw` is the chunk's bytes, if they will still do."""
        going = []
        for choice in choices:
            edited = self._read_choice(choice, chunk)
            if edited:
                raw = None
            if not edited or choice["delta"] or choice.get("logprobs"):
                going.append(choice)
        self._plain_choice = self._choices.get(0)
        if raw is None:
            return _frame(chunk | {"choices": going}) if going else b""
        return raw

    def _read_choice(self, choice: Json, chunk: Json) -> bool:
        """Leaves in `choice` what may go now. Returns whether that is a change."""
        state = self._choice(choice.get("index"))
        delta = object_at(choice, "delta")
        going = self._read_delta(state, delta)
        self._last_was_empty = not any(value for key, value in delta.items() if key != "role")
        reason = wire.reason_in(choice)

        # Some servers send the message so far beside each delta, and `logprobs` spell the text out too.
        is_sealed, size = state.gate.is_sealed, len(choice)
        if choice.get("message") and (is_sealed or self.holding or _has_calls(object_at(choice, "message"))):
            del choice["message"]
        if choice.get("logprobs") and is_sealed:
            del choice["logprobs"]
        dropped_a_repeat = len(choice) < size
        if not reason and going == delta and not dropped_a_repeat:
            return False

        if reason:
            state.end(reason, choice)
            self._closing_fields = {key: value for key, value in chunk.items() if key != "choices"}
            choice["finish_reason"] = None
            choice.pop("native_finish_reason", None)
            if is_malformed_call(reason):
                choice.pop("provider_specific_fields", None)
        # Providers that send even an empty `reasoning_content` want it back.
        says_something = any(going.values()) or "reasoning_content" in going
        choice["delta"] = going if says_something else {}
        return True

    def _read_delta(self, state: StreamedChoice, delta: Json) -> Json:
        """Returns what may go now."""
        going = dict(delta)
        for key, value in delta.items():
            if key == "content" and isinstance(value, str | list):
                self._read_text(state, value, going)
            elif entries := _call_entries(key, value):
                self._read_calls(state, entries)
                del going[key]
            elif key != "role" and value is not None:
                self._keep(len(str(value)))
                state.reasoning.add(key, value)
        # A call may have opened the gate.
        if held := state.take_released():
            going["content"] = content.with_text(going.get("content"), content.text_of(going.get("content")) + held)
        _name_role_once(state, going)
        return going

    def _read_text(self, state: StreamedChoice, said: str | list[Any], going: Json) -> None:
        piece = content.text_of(said)
        self._keep(len(str(said)))
        state.other_parts += content.beside_text(said)
        released = state.add_text(piece)
        if released != piece:
            going["content"] = content.with_text(said, released)
        if piece and not going["content"]:
            del going["content"]
        if state.gate.holds_text:
            self.holding = True
            self._mind_held_text(state.gate)

    def _read_calls(self, state: StreamedChoice, entries: Any) -> None:
        self.holding = True
        for fragment in map(read_fragment, objects(entries)):
            self._keep(fragment.size)
            call = state.fragments.add(fragment)
            if call.is_function:
                self._mind_call_size(call.snapshots.length(call.arguments.tell()))
            self._mind_call_count(len(state.fragments.calls))
            if not call.is_blank:
                state.gate.open()

    def _choice(self, index: Any) -> StreamedChoice:
        if type(index) is not int:
            index = 0
        if index not in self._choices:
            if len(self._choices) >= MAX_CHOICES:
                raise bad_upstream_reply(f"the reply has more than {MAX_CHOICES} choices")
            self._choices[index] = StreamedChoice(self._new_scanner)
        return self._choices[index]

    @property
    def _indexes(self) -> list[int]:
        return sorted(self._choices) or [0]

    def reply(self) -> Reply:
        turns = [self._choice(index).turn() for index in self._indexes]
        call_error = self.call_error or wire.call_error_of(turns)
        ended = self._done or all(state.finish_reason for state in self._choices.values())
        if not call_error and not ended:
            # An empty delta and then nothing is all that is left of Ollama's "error parsing tool call" in a stream.
            may_have_lost_a_call = self._last_was_empty and len(turns) == 1 and not turns[0].calls
            if not may_have_lost_a_call:
                raise bad_upstream_reply("the stream ended before the reply did")
            call_error = UpstreamCallError(presumed=True)
        return Reply(turns, self._usage, call_error, self._head or None)

    # Writing

    def keep_alive(self) -> bytes:
        return self._chunk(self._indexes[0], {})

    def finish(self, delivery: Delivery) -> bytes:
        out = [self._end_choice(index, delivery, position) for position, index in enumerate(self._indexes)]
        # Groq's own usage has gone out in its place.
        if delivery.usage and (self._usage_chunk is not None or not self._usage):
            out.append(_frame({**(self._usage_chunk or {}), **self._head, "choices": [], "usage": delivery.usage}))
        return b"".join(out) + sse.frame(b"[DONE]")

    def _end_choice(self, index: int, delivery: Delivery, position: int) -> bytes:
        state = self._choice(index)
        ending = delivery.endings[position]
        deltas: list[Json] = [{"content": text} for text in (ending.text[state.sent :], ending.sequel) if text]
        calls, details = signatures.delivered_calls(delivery, position, self._model)
        if details:
            deltas.append({"reasoning_details": details})
        if self._legacy:
            deltas += [{"function_call": call["function"]} for call in calls[:1]]
        else:
            deltas += [{"tool_calls": [call | {"index": number}]} for number, call in enumerate(calls)]

        out = b"".join(self._chunk(index, delta) for delta in deltas)
        closing = state.closing_fields | {"finish_reason": wire.finish_reason(delivery, position, legacy=self._legacy)}
        return out + self._chunk(index, {}, closing, self._closing_fields | delivery.report_field)

    def _chunk(self, index: int, delta: Json, closing: Json | None = None, outer: Json | None = None) -> bytes:
        self._head = self._head or wire.new_head("chat.completion.chunk", self._model)
        _name_role_once(self._choice(index), delta)
        choice = {"finish_reason": None, **(closing or {}), "index": index, "delta": delta}
        return _frame({**self._head, **(outer or {}), "choices": [choice]})

    def error(self, body: Any) -> bytes:
        return _frame({"error": error_object(body) or {"message": "upstream: the stream failed"}})


def _frame(chunk: Json) -> bytes:
    return sse.frame(envelope.dumps(chunk))


def _call_entries(key: str, value: Any) -> Any:
    if key == "tool_calls":
        return wire.as_list(value)
    if key == "function_call" and not wire.is_blank_function(value):
        return [{"index": 0, "function": value}]
    return None


def _has_calls(message: Json) -> bool:
    return any(_call_entries(key, value) for key, value in message.items())


def _name_role_once(state: StreamedChoice, delta: Json) -> None:
    if state.role_sent:
        delta.pop("role", None)
    else:
        delta["role"] = delta.get("role") or "assistant"
        state.role_sent = True
