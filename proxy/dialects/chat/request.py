"""A Chat Completions request, its re-prompt, and its whole reply."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from msgspec import Raw

from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools, ToolChoice
from proxy.core.model.reply import Reply, ToolResult, Turn
from proxy.dialects import envelope
from proxy.dialects.answer_forms import answer_form, member
from proxy.dialects.base import Request, Stream
from proxy.dialects.chat import history, signatures, wire
from proxy.dialects.chat.content import with_text
from proxy.dialects.chat.prefill import without_prefill
from proxy.dialects.chat.stream import ChatStream
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, objects
from proxy.dialects.offers import custom_offer, definitions, function_offer, name_in, remembered
from proxy.dialects.text_gate import NewScanner
from proxy.dialects.tool_choice import read_tool_choice

_ASK_FOR_JSON = ("response_format", "guided_json", "json_schema", "structured_outputs")
# Providers that return these refuse a history without them.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")


@remembered
def _offers(tools: Raw) -> OfferedTools:
    offers, has_search = [], False
    for tool in definitions(tools):
        kind = name_in(tool, "type") or "function"
        definition = envelope.fields(tool[kind]) if bytes(tool.get(kind, b"")).startswith(b"{") else tool
        if kind == "function":
            offers.append(function_offer(definition, "parameters"))
        elif kind == "custom":
            offers.append(custom_offer(definition))
        elif name := name_in(definition):
            offers.append(OfferedTool(name, None))
        has_search |= "tool_search" in kind
    return OfferedTools(offers, has_search=has_search)


def _past_call(answer: ToolResult) -> Json:
    entry = wire.write_call(answer.call)
    entry.pop("index", None)
    return entry


def _without_calls(message: Json) -> Json:
    message = dict(message)
    if message.get("tool_calls"):
        del message["tool_calls"]
    if not wire.is_blank_function(message.get("function_call")):
        del message["function_call"]
    return message


def _is_as_sent(reply: Reply, delivery: Delivery) -> bool:
    """Tells the commonest reply at a glance: one choice, whose calls were right and are labelled as the API says."""
    if len(reply.turns) > 1:
        return False
    turn, ending = reply.turns[0], delivery.endings[0]
    if turn.reason != "tool_calls" or ending.finish != "calls" or ending.text + ending.sequel != turn.text:
        return False
    message: Json = turn.wire
    return [wire.write_call(call) for call in ending.calls] == message.get("tool_calls")


class ChatRequest(Request):
    @property
    def _legacy(self) -> bool:
        return "functions" in self.fields and not self.get("tools")

    def _read_offers(self) -> OfferedTools | None:
        tools = self.fields.get("functions" if self._legacy else "tools")
        if not tools:
            return None
        offers = _offers(tools)
        return offers if offers.by_name else None

    def _read_choice(self) -> ToolChoice:
        return read_tool_choice(self.get("function_call" if self._legacy else "tool_choice"))

    @property
    def allows_parallel_calls(self) -> bool:
        return super().allows_parallel_calls and not self._legacy

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("messages"))

    @property
    def answer_form(self) -> AnswerForm | None:
        if self.fields.keys().isdisjoint(_ASK_FOR_JSON):
            return None
        # vLLM and llama.cpp also take a schema under keys of their own, and vLLM as text too.
        own = [self.fields.get(key) for key in ("guided_json", "json_schema")]
        for given in filter(None, (*own, member(self.fields, "structured_outputs").get("json"))):
            with suppress(ValueError, RecursionError):
                schema = envelope.loads(given).encode() if bytes(given).startswith(b'"') else bytes(given)
                if envelope.fields(schema):
                    return answer_form("json_schema", {"schema": Raw(schema)})
        asked = member(self.fields, "response_format")
        # SGLang and llama.cpp take it one level up too.
        return answer_form(name_in(asked, "type"), member(asked, "json_schema") or asked)

    @property
    def _constrains_its_output(self) -> bool:
        return "guided_json" in self.fields or "structured_outputs" in self.fields

    def asking_for_usage(self) -> Self:
        options = self.get("stream_options") or {}
        if not self.is_streamed or not isinstance(options, dict) or options.get("include_usage"):
            return self
        return self.replacing(stream_options=options | {"include_usage": True})

    def with_rules(self, rules: str) -> Self:
        messages = envelope.items(self.fields["messages"])
        first = envelope.loads(messages[0]) if messages else None
        # Many chat templates take only one system message, and only at the start.
        if not isinstance(first, dict) or first.get("role") not in ("system", "developer"):
            return self.replacing(messages=[{"role": "system", "content": rules}, *messages])
        content = first.get("content")
        if isinstance(content, list):
            content = [*content, {"type": "text", "text": rules}]
        else:
            content = f"{content or ''}\n\n{rules}"
        return self.replacing(messages=[first | {"content": content}, *messages[1:]])

    def _functions_in(self, tools: Any) -> Iterator[tuple[str, Json]]:
        for tool in objects(tools):
            yield "", object_at(tool, "function")

    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        said = turn.wire or {}
        is_continued = self.get("continue_final_message") is True
        earlier, text = without_prefill(self.fields.get("messages") or Raw(b"[]"), text, is_continued=is_continued)
        message: Json = {"role": "assistant", "content": with_text(said.get("content"), text)}
        message |= {key: said[key] for key in _ECHOED if key in said}
        message |= self._call_fields([_past_call(answer) for answer in answers])
        signatures.sign_past_turn(message, turn, answers, self.model)

        if not answers:
            results = [{"role": "user", "content": note}]
        elif self._legacy:
            content = "\n".join(answer.result for answer in answers)
            results = [{"role": "function", "name": answers[0].call.name, "content": content}]
        else:
            results = [{"role": "tool", "tool_call_id": answer.call.id, "content": answer.result} for answer in answers]

        retry = self.replacing(messages=envelope.appended(earlier, [message, *results]))
        if is_continued:
            retry = retry.replacing(continue_final_message=False, add_generation_prompt=True)
        # The history now belongs to one choice.
        return retry if retry.get("n") in (None, 1) else retry.replacing(n=1)

    def _call_fields(self, calls: list[Json]) -> Json:
        if not calls:
            return {}
        if self._legacy:
            return {"function_call": calls[0]["function"]}
        return {"tool_calls": calls}

    def read_whole(self, body: bytes) -> Reply | None:
        completion = envelope.loads(body)
        choices = objects(completion.get("choices")) if isinstance(completion, dict) else []
        if not choices:
            return None
        turns = [wire.read_turn(object_at(choice, "message"), wire.reason_in(choice)) for choice in choices]
        return Reply(turns, object_at(completion, "usage") or None, wire.call_error_of(turns), completion)

    def write_whole(self, delivery: Delivery) -> bytes | None:
        first = delivery.attempts[0]
        if delivery.report is None and not self._legacy and _is_as_sent(first, delivery):
            return None
        originals = objects(first.wire["choices"]) if first.wire else [{"index": 0, "message": {"role": "assistant"}}]
        choices = [self._write_choice(original, delivery, position) for position, original in enumerate(originals)]
        if delivery.report is None:
            return None if choices == originals else envelope.dumps(first.wire | {"choices": choices})
        shell = delivery.first_wire or wire.new_head("chat.completion", self.model)
        usage = {"usage": delivery.usage} if delivery.usage else {}
        return envelope.dumps(shell | {"choices": choices} | usage | delivery.report_field)

    def _write_choice(self, original: Json, delivery: Delivery, position: int) -> Json:
        first, ending = delivery.attempts[0].turns[position], delivery.endings[position]
        text = ending.text + ending.sequel
        has_calls = bool(first.calls or ending.calls)
        if not has_calls and text == first.text and ending.finish == first.finish:
            return original
        message = _without_calls(object_at(original, "message"))
        reason = wire.finish_reason(delivery, position, legacy=self._legacy)
        choice = wire.without_bad_call_marks(original) | {"message": message, "finish_reason": reason}
        if text != first.text or first.wire is None:
            message["content"] = with_text(message.get("content"), text)
            if choice.get("logprobs"):
                choice["logprobs"] = None
        calls, details = signatures.delivered_calls(delivery, position, self.model)
        message |= self._call_fields(calls)
        if details:
            message["reasoning_details"] = signatures.details_of(first) + details
        return choice

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return ChatStream(new_scanner, self.model, legacy=self._legacy)
