"""A Messages request, its re-prompt, and its whole reply."""

from typing import Self

from msgspec import Raw

from proxy.dialects import envelope, strict
from proxy.dialects.base import NewScanner, Request, Stream
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.messages import history, wire
from proxy.dialects.messages.stream import MessagesStream
from proxy.dialects.neutral import Delivered, Delivery, FinalChoice, Reply, ToolResult, Turn
from proxy.dialects.offers import OfferedTool, OfferedTools, definitions, function_offer, name_in, remembered
from proxy.dialects.ordered import first_parts, place
from proxy.errors import ProxyError
from proxy.repair.history import History

_ERROR_TYPES = {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}


@remembered
def _offers(tools: Raw) -> OfferedTools:
    offers, open_ended = [], False
    for tool in definitions(tools):
        offers.append(
            function_offer(tool, "input_schema") if "input_schema" in tool else OfferedTool(name_in(tool), None)
        )
        open_ended |= "tool_search" in name_in(tool, "type")
    return OfferedTools([offer for offer in offers if offer.name], open_ended=open_ended)


class MessagesRequest(Request):
    api = "messages"
    path_suffix = "/messages"

    def _read_offers(self) -> OfferedTools | None:
        offers = _offers(self.fields["tools"]) if "tools" in self.fields else OfferedTools([])
        if b'"tool_addition"' in bytes(self.fields.get("messages", b"")):
            blocks = [block for message in objects(self.get("messages")) for block in objects(message.get("content"))]
            added = [object_at(block, "tool") for block in blocks if block.get("type") == "tool_addition"]
            defined = _offers(Raw(envelope.dumps([tool["definition"] for tool in added if "definition" in tool])))
            offers = OfferedTools([*offers.by_name.values(), *defined.by_name.values()], open_ended=offers.open_ended)
        return offers if offers.by_name else None

    @property
    def tool_choice(self) -> str:
        choice = self.get("tool_choice")
        kind = choice.get("type") if isinstance(choice, dict) else None
        return "none" if kind == "none" else "forced" if kind in ("any", "tool") else "auto"

    @property
    def allows_parallel_calls(self) -> bool:
        choice = self.get("tool_choice")
        return not (isinstance(choice, dict) and choice.get("disable_parallel_tool_use") is True)

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("system"), self._get_if_readable("messages"))

    @property
    def wants_json(self) -> bool:
        return bool(self.get("output_format") or object_at(self.get("output_config"), "format"))

    def require_enforceable(self) -> None:
        # A thread's later requests carry no tools. On this code the SDK's tool runner sends whole histories instead.
        if self.get("thread"):
            code = "thread_unsupported_request"
            message = "client: toolmend can't check the calls of a thread; send the whole conversation without `thread`"
            raise ProxyError(400, code, message, details={"error_code": code})

    def with_rules(self, rules: str) -> Self:
        system = self.get("system")
        if isinstance(system, list):
            return self.replacing(system=[*system, {"type": "text", "text": rules}])
        return self.replacing(system=f"{system}\n\n{rules}" if system else rules)

    def with_strict_tools(self) -> Self:
        tools, stricter, converted = self.get("tools"), strict.Stricter(strict.ANTHROPIC), False
        for tool in objects(tools):
            if tool.get("strict") is None and (schema := stricter.convert(tool.get("input_schema"))):
                tool |= {"input_schema": schema, "strict": True}
                converted = True
        return self.replacing(tools=tools) if converted else self

    def followed_by(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        calls = [Delivered(answer.call, answer.original) for answer in answers]
        ending = FinalChoice(text, calls, "calls", addition="" if turn.text.strip() else text)
        blocks = [wire.write_block(item) for item in place(turn.wire or [], ending, signed_reasoning=True)]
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
        parts = []
        # An input is read from its own bytes, for its numbers' spelling and its repeated keys.
        for block, raw in zip(message["content"], envelope.items(envelope.fields(body)["content"]), strict=True):
            parts.append(part := wire.new_part(block if isinstance(block, dict) else {}))
            if part.kind == "text":
                part.written.write(text_at(block, "text"))
            elif part.kind == "call" and block.get("input") is not None:
                part.written.write(bytes(envelope.fields(raw)["input"]).decode())
        return wire.read_reply(message, parts)

    def write_whole(self, delivery: Delivery) -> bytes | None:
        first, ending = delivery.attempts[0], delivery.endings[0]
        stop = wire.stop_fields(ending, first)
        if delivery.report is None and stop.get("stop_reason") in (None, first.wire.get("stop_reason")):
            return None
        shell = next((reply.wire for reply in delivery.attempts if reply.wire), None) or wire.made_up_message(
            self.model
        )
        content = [wire.write_block(item) for item in place(first_parts(delivery), ending, signed_reasoning=True)]
        extras = {"usage": delivery.usage, "toolmend": delivery.report}
        return envelope.dumps(shell | {"content": content, **stop, **{k: v for k, v in extras.items() if v}})

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return MessagesStream(new_scanner, self.model)

    @staticmethod
    def error_body(error: ProxyError) -> Json:
        kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": error.message, "code": error.code, **error.details}}
