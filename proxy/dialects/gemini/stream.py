"""Gemini's stream: events, or one JSON array. Text goes on as it comes, and calls and the finish wait."""

from typing import Any

from proxy.core.model.reply import Reply, Turn
from proxy.dialects import envelope, sse
from proxy.dialects.base import MAX_CHOICES, Stream
from proxy.dialects.call_errors import error_object
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.finishes import known_finish, stated
from proxy.dialects.gemini import wire
from proxy.dialects.gemini.array import ArraySplitter
from proxy.dialects.gemini.spelling import field, key_in
from proxy.dialects.ordered import OVERHEAD_BYTES
from proxy.dialects.parts import Part, Placed
from proxy.dialects.rewrites.shape import without
from proxy.dialects.text_gate import NewScanner, StreamedText
from proxy.errors import bad_upstream_reply

_WITHOUT_CANDIDATES = ("promptFeedback", "usageMetadata", "modelVersion", "responseId", "createTime")


class _Candidate(StreamedText):
    def __init__(self, new_scanner: NewScanner) -> None:
        super().__init__(new_scanner)
        self.parts: list[Part] = []
        self.calls = 0
        self.fields: Json = {}
        """All but the content, over all chunks."""
        self.unsent: Json = {}
        """Those that came with the finish, and wait for it."""


class GeminiStream(Stream):
    def __init__(self, new_scanner: NewScanner, *, is_array: bool) -> None:
        super().__init__(ArraySplitter() if is_array else None)
        if is_array:
            self.content_type = b"application/json"
        self._is_array = is_array
        self._has_begun = False
        self._new_scanner = new_scanner
        self._candidates: dict[int, _Candidate] = {}
        self._head: Json = {}

    # Reading

    def feed(self, event: sse.Event) -> bytes:
        # The SDK also reads JSON that stands in no event.
        data = event.data or (event.raw.strip() if event.raw.lstrip().startswith(b"{") else b"")
        if not data:
            return b"" if b"{" in event.raw else event.raw
        if data.startswith(b"[DONE]"):
            return b""
        chunk = self._decode(data)
        if not isinstance(chunk, dict) or chunk.get("error"):
            return self._failed(chunk)
        # With no candidates, another field may hold the reply in a gateway's own form.
        if not chunk.get("candidates"):
            chunk = {key: chunk[key] for key in _WITHOUT_CANDIDATES if key in chunk}
            self._head |= chunk
            return self._frame(envelope.dumps(chunk)) if chunk else b""
        self._head |= without(chunk, "candidates")

        read = list(wire.read_candidates(chunk, data))
        going = [self._read_candidate(candidate, parts) for candidate, parts in read]
        if going == [candidate for candidate, _ in read]:
            return self._frame(data)
        going = list(filter(None, going))
        return self._frame(envelope.dumps(chunk | {"candidates": going})) if going else b""

    def _read_candidate(self, candidate: Json, parts: list[Part]) -> Json:
        """What of it may go now. Empty if nothing."""
        index = candidate.get("index")
        state, going = self._candidate(index if type(index) is int else 0), []
        for part in parts:
            self._note(state, part)
            if part.call:
                state.calls += 1
                self._mind_call_count(state.calls)
                state.gate.open()
                going += [{"text": held}] if (held := state.take_released()) else []
            elif part.kind != "text":
                going.append(part.wire)
            elif (released := state.add_text(part.text)) or len(part.wire) > 1:
                going.append(part.wire | {"text": released})
            self.holding |= bool(part.call) or state.gate.holds_text
        self._mind_held_text(state.gate)

        fields, key = without(candidate, "content"), key_in(candidate, "finishReason")
        if state.gate.is_sealed or self.holding:
            fields.pop(wire.LOGPROBS, None)
        # A cut or a failure must not be forgotten, whatever follows it.
        if not stated(str(fields.get(key) or "")) or known_finish(str(state.fields.get(key, "stop"))) != "stop":
            fields.pop(key, None)
        state.fields |= fields
        if key in fields:
            state.unsent, fields = fields, {"index": index} if "index" in candidate else {}
        # Such as the citations of a part that waits.
        has_news = going or fields.keys() - {"index"}
        return wire.with_parts({"content": candidate.get("content")} | fields, going) if has_news else {}

    def _note(self, state: _Candidate, part: Part) -> None:
        """A re-prompt sends the turn back, with its pieces of text joined."""
        last = state.parts[-1] if state.parts else None
        is_text = part.kind in ("text", "reasoning")
        if is_text and last and last.kind == part.kind and not field(last.wire, "thoughtSignature"):
            self._keep(last.written.write(part.written.getvalue()))
            last.wire = last.wire | part.wire
        else:
            self._keep(OVERHEAD_BYTES + len(str(part.wire)))
            state.parts.append(part)

    def _candidate(self, index: int) -> _Candidate:
        if index not in self._candidates:
            if len(self._candidates) >= MAX_CHOICES:
                raise bad_upstream_reply(f"the reply has more than {MAX_CHOICES} candidates")
            self._candidates[index] = _Candidate(self._new_scanner)
        return self._candidates[index]

    def reply(self) -> Reply:
        states = [self._candidates[index] for index in sorted(self._candidates)]
        if blocked := field(self._head, "promptFeedback", "blockReason"):
            for state in states:
                state.fields.setdefault("finishReason", blocked)
        turns = [state.as_streamed(wire.read_turn(state.fields, state.parts)) for state in states]
        reply = wire.read_reply(self._head, turns)
        if self.call_error:
            reply = reply or Reply([Turn()])
            reply.call_error = self.call_error
        if reply is None or not (reply.call_error or all(turn.reason for turn in reply.turns)):
            raise bad_upstream_reply("the stream ended before the reply did")
        return reply

    # Writing

    def keep_alive(self) -> bytes:
        candidate = wire.with_parts({"index": min(self._candidates, default=0)}, [])
        return self._frame(envelope.dumps({"candidates": [candidate]}))

    def finish(self, delivery: Delivery) -> bytes:
        # Upstream's chunk about a blocked prompt has gone out.
        if not self._candidates and delivery.is_untouched and not delivery.attempts[0].call_error:
            return self._end
        candidates = []
        for position, index in enumerate(sorted(self._candidates) or [0]):
            state, ending = self._candidate(index), delivery.endings[position]
            text = ending.text[state.sent :] + ending.sequel
            placed = [Placed(None, text)] * bool(text) + [Placed(None, call=call) for call in ending.calls]
            own = {"index": index} | state.unsent
            candidates.append(
                wire.write_candidate(
                    own, wire.write_parts(placed, lost_a_signature=wire.lost_a_signature(delivery)), delivery, position
                )
            )
        chunk = {"candidates": candidates} | self._head | wire.closing_fields(delivery)
        return self._frame(envelope.dumps(chunk)) + self._end

    def error(self, body: Any) -> bytes:
        error = error_object(body)
        if type(error.get("code")) is not int:
            message = text_at(error, "message") or "upstream: the stream failed"
            error = wire.error_body(502, message, "upstream_error", {})["error"]
        return self._frame(envelope.dumps({"error": error})) + self._end

    def _frame(self, data: bytes) -> bytes:
        if not self._is_array:
            return sse.frame(data.translate(None, b"\r\n"))
        opening, self._has_begun = b"," if self._has_begun else b"[", True
        return b"%b%b\n" % (opening, data)

    @property
    def _end(self) -> bytes:
        return b"]" if self._is_array else b""
