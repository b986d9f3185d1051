"""A Chat Completions request, its re-prompt, and its whole reply."""

from typing import Self

from msgspec import Raw

from proxy.dialects import envelope, strict
from proxy.dialects.base import NewScanner, Request, Stream
from proxy.dialects.chat import history, wire
from proxy.dialects.chat.stream import ChatStream
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.neutral import Delivery, FinalChoice, Reply, ToolResult, Turn
from proxy.dialects.offers import OfferedTool, OfferedTools, definitions, function_offer, name_in, remembered
from proxy.repair.history import History

# Providers that return these refuse a history without them.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")


@remembered
def _offers(tools: Raw) -> OfferedTools:
    offers, open_ended = [], False
    for tool in definitions(tools):
        kind = name_in(tool, "type") or "function"
        definition = envelope.fields(tool[kind]) if bytes(tool.get(kind, b"")).startswith(b"{") else tool
        if kind == "function":
            offers.append(function_offer(definition, "parameters"))
        elif name := name_in(definition):
            offers.append(OfferedTool(name, None))
        open_ended |= "tool_search" in kind
    return OfferedTools(offers, open_ended=open_ended)


class ChatRequest(Request):
    api = "chat"
    path_suffix = "/chat/completions"

    @property
    def _legacy(self) -> bool:
        return "functions" in self.fields and not self.get("tools")

    def _read_offers(self) -> OfferedTools | None:
        tools = self.fields.get("functions" if self._legacy else "tools")
        offers = _offers(tools) if tools else None
        return offers if offers and offers.by_name else None

    @property
    def tool_choice(self) -> str:
        choice = self.get("function_call" if self._legacy else "tool_choice")
        if isinstance(choice, dict):
            choice = object_at(choice, "allowed_tools").get("mode", "required")
        return "none" if choice == "none" else "forced" if choice in ("required", "any") else "auto"

    @property
    def allows_parallel_calls(self) -> bool:
        return super().allows_parallel_calls and not self._legacy

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("messages"))

    @property
    def wants_json(self) -> bool:
        asked = self.get("response_format")
        guided = "guided_json" in self.fields or "structured_outputs" in self.fields
        return guided or (isinstance(asked, dict) and asked.get("type") in ("json_object", "json_schema"))

    def with_rules(self, rules: str) -> Self:
        messages = envelope.items(self.fields["messages"])
        first = envelope.loads(messages[0]) if messages else None
        # Many chat templates take only one system message, and only at the start.
        if not isinstance(first, dict) or first.get("role") not in ("system", "developer"):
            return self.replacing(messages=[{"role": "system", "content": rules}, *messages])
        content = first.get("content")
        content = (
            [*content, {"type": "text", "text": rules}] if isinstance(content, list) else f"{content or ''}\n\n{rules}"
        )
        return self.replacing(messages=[first | {"content": content}, *messages[1:]])

    def with_strict_tools(self) -> Self:
        tools, stricter, converted = self.get("tools"), strict.Stricter(strict.OPENAI), set()
        for function in (object_at(tool, "function") for tool in objects(tools)):
            if function.get("strict") is None and (schema := stricter.convert(function.get("parameters"))):
                function |= {"parameters": schema, "strict": True}
                converted.add(("", text_at(function, "name")))
        return self.with_converted(tools, frozenset(converted)) if converted else self

    def followed_by(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        said = turn.wire.message if turn.wire else {}
        message: Json = {"role": "assistant", "content": text or None, **{k: said[k] for k in _ECHOED if k in said}}
        calls = [{k: v for k, v in wire.write_call(answer.call).items() if k != "index"} for answer in answers]
        if not answers:
            results = [{"role": "user", "content": note}]
        elif self._legacy:
            message["function_call"] = calls[0]["function"]
            results = [
                {"role": "function", "name": answers[0].call.name, "content": "\n".join(a.result for a in answers)}
            ]
        else:
            message["tool_calls"] = calls
            results = [{"role": "tool", "tool_call_id": answer.call.id, "content": answer.result} for answer in answers]
        messages = envelope.appended(self.fields.get("messages") or Raw(b"[]"), [message, *results])
        # The history now belongs to one choice.
        return self.replacing(messages=messages, **({} if self.get("n") in (None, 1) else {"n": 1}))

    def read_whole(self, body: bytes) -> Reply | None:
        completion = envelope.loads(body)
        choices = objects(completion.get("choices")) if isinstance(completion, dict) else []
        if not choices:
            return None
        turns = [wire.read_turn(object_at(choice, "message"), text_at(choice, "finish_reason")) for choice in choices]
        return Reply(turns, object_at(completion, "usage") or None, wire.call_error_of(turns), completion)

    def write_whole(self, delivery: Delivery) -> bytes | None:
        first = delivery.attempts[0]
        originals = objects(first.wire["choices"]) if first.wire else [{"index": 0, "message": {"role": "assistant"}}]
        choices = [self._choice(*parts) for parts in zip(originals, first.turns, delivery.endings, strict=True)]
        if delivery.report is None:
            return None if choices == originals else envelope.dumps(first.wire | {"choices": choices})
        sent = next((reply.wire for reply in delivery.attempts if reply.wire), None)
        shell = sent or wire.new_head("chat.completion", self.model)
        usage = {"usage": delivery.usage} if delivery.usage else {}
        return envelope.dumps(shell | {"choices": choices, **usage, "toolmend": delivery.report})

    def _choice(self, original: Json, first: Turn, ending: FinalChoice) -> Json:
        message, text = dict(object_at(original, "message")), ending.text + ending.sequel
        if not first.calls and not ending.calls and text == first.text:
            return original
        choice = original | {
            "message": message,
            "finish_reason": wire.finish_reason(ending, first, legacy=self._legacy),
        }
        if text != first.text or ("content" not in message and not first.wire):
            message["content"] = text or None
            if choice.get("logprobs"):
                choice["logprobs"] = None
        for key in ("tool_calls", "function_call"):
            if message.get(key):
                del message[key]
        if calls := wire.write_calls(ending, first):
            message |= {"function_call": calls[0]["function"]} if self._legacy else {"tool_calls": calls}
        return choice

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return ChatStream(new_scanner, self.model, legacy=self._legacy)
