"""A request to Ollama, its re-prompt, and its whole reply."""

from itertools import islice
from typing import Any, Self

from msgspec import Raw
from propcache import cached_property

from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools
from proxy.core.model.reply import Reply, ToolResult, Turn
from proxy.dialects import envelope
from proxy.dialects.answer_forms import answer_form, member
from proxy.dialects.base import Request, Stream
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.latest import from_the_end
from proxy.dialects.offers import definitions, name_in, remembered
from proxy.dialects.ollama import history, wire
from proxy.dialects.ollama.schemas import as_meant
from proxy.dialects.ollama.stream import OllamaStream
from proxy.dialects.rewrites.shape import without
from proxy.dialects.text_gate import NewScanner


@remembered
def _offers(tools: Raw) -> OfferedTools:
    functions = [member(tool, "function") for tool in definitions(tools)]
    schemas = {name_in(function): bytes(function.get("parameters") or b"null") for function in functions}
    return OfferedTools(OfferedTool(name, as_meant(schema)) for name, schema in schemas.items() if name)


class OllamaRequest(Request):
    _keys_read = ("model", "stream", "tools", "messages", "format", "options")

    @cached_property
    def is_streamed(self) -> bool:
        return self.get("stream") is not False

    def _token_limit(self) -> Any:
        limit = member(self.fields, "options").get("num_predict")
        return limit and envelope.loads(limit)

    def _read_offers(self) -> OfferedTools | None:
        offers = _offers(self.fields.get("tools") or Raw(b"[]"))
        return offers if offers.by_name else None

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("messages"))

    @property
    def _resumes_a_reply(self) -> bool:
        """Ollama goes on with a last message that is the model's own."""
        if self.answer_form is None:
            return False
        last = islice(from_the_end(envelope.as_array(self.fields.get("messages"))), 1)
        return any(said.role == "assistant" for said in history.read_history(list(map(envelope.loads, last))).messages)

    @property
    def answer_form(self) -> AnswerForm | None:
        if member(self.fields, "format"):
            return answer_form("json_schema", {"schema": self.fields["format"]})
        return answer_form("json_object", {}) if name_in(self.fields, "format") == "json" else None

    def with_rules(self, rules: str) -> Self:
        messages = envelope.items(self.fields["messages"])
        first = envelope.loads(messages[0]) if messages else None
        if isinstance(first, dict) and first.get("role") == "system":
            return self.replacing(
                messages=[first | {"content": f"{text_at(first, 'content')}\n\n{rules}"}, *messages[1:]]
            )
        # With no messages, a request only loads the model.
        return self.replacing(messages=[{"role": "system", "content": rules}, *messages]) if messages else self

    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        said: Json = {"role": "assistant", "content": text} | wire.call_fields([answer.call for answer in answers])
        if turn.reasoning:
            said["thinking"] = turn.reasoning
        results = []
        for answer in answers:
            result = {"role": "tool", "tool_name": answer.call.name, "content": answer.result}
            results.append(result | {"tool_call_id": answer.call.id} if wire.shows_id(answer.call) else result)
        more = [said, *(results or [{"role": "user", "content": note}])]
        return self.replacing(messages=envelope.appended(envelope.as_array(self.fields.get("messages")), more))

    def read_whole(self, body: bytes) -> Reply | None:
        whole = envelope.loads(body)
        message = object_at(whole, "message")
        return wire.read_reply(whole, message, wire.read_calls(message, body)) if message else None

    def write_whole(self, delivery: Delivery) -> bytes | None:
        if delivery.is_untouched:
            return None
        ending, first = delivery.endings[0], delivery.attempts[0].turns[0]
        message = {"role": "assistant"} | without(first.wire or {}, "tool_calls")
        message |= {"content": ending.text + ending.sequel} | wire.call_fields(ending.calls)
        shell = without(delivery.first_wire or wire.new_head(self.model), "logprobs")
        return envelope.dumps(shell | {"message": message} | wire.closing_fields(delivery))

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return OllamaStream(new_scanner, self.model)

    def stream_for(self, content_type: bytes, new_scanner: NewScanner) -> Stream | None:
        # A gateway may label the lines as plain JSON. A whole reply is one such line.
        is_stream = OllamaStream.content_type in content_type or (self.is_streamed and b"html" not in content_type)
        return self.new_stream(new_scanner) if is_stream else None
