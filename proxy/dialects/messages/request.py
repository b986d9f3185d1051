"""A Messages request, its re-prompt, and its whole reply."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

from msgspec import Raw

from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools, ToolChoice
from proxy.core.model.reply import Reply, ToolResult, Turn
from proxy.dialects import envelope, strict
from proxy.dialects.answer_forms import answer_form, member
from proxy.dialects.base import Request, Stream
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.messages import history, wire
from proxy.dialects.messages.stream import MessagesStream
from proxy.dialects.object_arguments import read_arguments
from proxy.dialects.offers import definitions, function_offer, name_in, remembered
from proxy.dialects.parts import Part, first_parts, place, place_in_history
from proxy.dialects.text_gate import NewScanner
from proxy.errors import ProxyError


@remembered
def _offers(tools: Raw) -> OfferedTools:
    offers, has_search = [], False
    for tool in definitions(tools):
        if "input_schema" in tool:
            offers.append(function_offer(tool, "input_schema"))
        else:
            offers.append(OfferedTool(name_in(tool), None))
        has_search |= "tool_search" in name_in(tool, "type")
    return OfferedTools([offer for offer in offers if offer.name], has_search=has_search)


def _added_tools(messages: Any) -> OfferedTools:
    blocks = [block for message in objects(messages) for block in objects(message.get("content"))]
    added = [object_at(block, "tool") for block in blocks if block.get("type") == "tool_addition"]
    return _offers(Raw(envelope.dumps([tool["definition"] for tool in added if "definition" in tool])))


def _read_part(block: Any, raw: Raw) -> Part:
    part = wire.new_part(block if isinstance(block, dict) else {})
    if part.kind == "text":
        part.written.write(text_at(block, "text"))
    elif part.kind == "call" and block.get("input") not in (None, {}):
        part.written.write(read_arguments(envelope.fields(raw)["input"]))
    return part


class MessagesRequest(Request):
    _strict_form = strict.ANTHROPIC
    _schema_key = "input_schema"

    def _read_offers(self) -> OfferedTools | None:
        offers = _offers(self.fields["tools"]) if "tools" in self.fields else OfferedTools([])
        if b'"tool_addition"' in bytes(self.fields.get("messages", b"")):
            offers = offers.extended(_added_tools(self.get("messages")).by_name.values())
        return offers if offers.by_name else None

    def _read_choice(self) -> ToolChoice:
        choice = super()._read_choice()
        if choice.mode != "forced" or not choice.chosen or not self.offers:
            return choice
        # A tool with no schema is the provider's own. It may run there, and leave no call for the app.
        tool = self.offers.by_name.get(("", choice.chosen[0].name))
        if tool and tool.schema is None:
            return replace(choice, mode="auto")
        return choice

    @property
    def allows_parallel_calls(self) -> bool:
        choice = self.get("tool_choice")
        return not (isinstance(choice, dict) and choice.get("disable_parallel_tool_use") is True)

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("system"), self._get_if_readable("messages"))

    @property
    def answer_form(self) -> AnswerForm | None:
        asked = member(self.fields, "output_format") or member(self.fields, "output_config", "format")
        return answer_form(name_in(asked, "type"), asked)

    def enforceable(self) -> Self:
        # A thread's later requests carry no tools. On this code the SDK's tool runner sends whole histories instead.
        if self.get("thread"):
            code = "thread_unsupported_request"
            message = "client: toolmend can't check the calls of a thread; send the whole conversation without `thread`"
            raise ProxyError(400, code, message, details={"error_code": code})
        return self

    def with_rules(self, rules: str) -> Self:
        system = self.get("system")
        if isinstance(system, list):
            return self.replacing(system=[*system, {"type": "text", "text": rules}])
        return self.replacing(system=f"{system}\n\n{rules}" if system else rules)

    def _functions_in(self, tools: Any) -> Iterator[tuple[str, Json]]:
        for tool in objects(tools):
            yield "", tool

    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        blocks = list(map(wire.write_block, place_in_history(turn, text, answers, signed_reasoning=True)))
        blocks = [block for block in blocks if block.get("type") != "text" or block["text"].strip()]
        results = [
            {"type": "tool_result", "tool_use_id": answer.call.id, "content": answer.result, "is_error": True}
            for answer in answers
        ]
        more = [{"role": "assistant", "content": blocks}, {"role": "user", "content": results or note}]
        return self.replacing(messages=envelope.appended(self.fields.get("messages") or Raw(b"[]"), more))

    def read_whole(self, body: bytes) -> Reply | None:
        message = envelope.loads(body)
        if not isinstance(message, dict) or not isinstance(message.get("content"), list):
            return None
        raw_blocks = envelope.items(envelope.fields(body)["content"])
        return wire.read_reply(message, list(map(_read_part, message["content"], raw_blocks)))

    def write_whole(self, delivery: Delivery) -> bytes | None:
        stop = wire.stop_fields(delivery)
        keeps_its_reason = stop.get("stop_reason") in (None, delivery.attempts[0].turns[0].reason)
        if delivery.is_untouched and keeps_its_reason:
            return None
        shell = delivery.first_wire or wire.made_up_message(self.model)
        placed = place(first_parts(delivery), delivery.endings[0], signed_reasoning=True)
        message = shell | {"content": list(map(wire.write_block, placed))} | stop
        if delivery.usage:
            message["usage"] = delivery.usage
        return envelope.dumps(message | delivery.report_field)

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return MessagesStream(new_scanner, self.model)
