"""A request to Gemini, its re-prompt, and its whole reply."""

import re
from collections.abc import Generator
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from msgspec import Raw
from propcache import cached_property

from proxy.core.model.history import History
from proxy.core.model.prompt import ANY_TOOL, AnswerForm, ChosenTool, OfferedTool, OfferedTools, ToolChoice
from proxy.core.model.reply import Reply, ToolResult, Turn
from proxy.dialects import envelope, sse
from proxy.dialects.answer_forms import answer_form, member
from proxy.dialects.base import Request, Stream
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json
from proxy.dialects.gemini import history, wire
from proxy.dialects.gemini.schemas import schema_in
from proxy.dialects.gemini.spelling import field, key_in, listed, snake, unread, with_field
from proxy.dialects.gemini.stream import GeminiStream
from proxy.dialects.offers import definitions, name_in, remembered
from proxy.dialects.parts import place, place_in_history
from proxy.dialects.rewrites.shape import without
from proxy.dialects.text_gate import NewScanner
from proxy.errors import ProxyError

_FIELDS = ("contents", "tools", "toolConfig", "generationConfig", "systemInstruction", "cachedContent")
_TOKEN = "continuationToken"
_MODEL_AND_METHOD = re.compile(r"(?P<model>[^/?]*)(?::|%3[aA])(?P<method>[^/?:]*)/*(?=\?|\Z)")


@remembered
def _offers(tools: Raw) -> OfferedTools:
    offers, knows_more = [], False
    for tool in definitions(envelope.as_array(tools)):
        for function in definitions(envelope.as_array(field(tool, "functionDeclarations"))):
            offers.append(OfferedTool(name_in(function), bytes(schema_in(function, "parameters"))))
        # Its actions come as calls of functions that nobody has declared.
        knows_more |= field(tool, "computerUse") is not None
    return OfferedTools([offer for offer in offers if offer.name], open_ended=knows_more)


class GeminiRequest(Request):
    _keys_read = tuple({spelling for name in (*_FIELDS, _TOKEN) for spelling in (name, snake(name))})

    def _field(self, name: str, *deeper: str) -> Any:
        return field(self._get_if_readable(key_in(self.fields, name)), *deeper)

    def _with_field(self, name: str, value: Any) -> Self:
        return self.replacing(**{key_in(self.fields, name): value})

    @cached_property
    def model(self) -> str:
        found = _MODEL_AND_METHOD.search(self.url)
        return unquote(found["model"]) if found else ""

    def for_model(self, model: str) -> Self:
        changed, name = self.replacing(), quote(model.removeprefix("models/"), safe="@")
        changed.url = _MODEL_AND_METHOD.sub(rf"{name}:\g<method>", self.url, count=1)
        return changed

    @cached_property
    def is_streamed(self) -> bool:
        return ":streamgeneratecontent" in unquote(urlsplit(self.url).path).lower()

    @property
    def _asks_for_events(self) -> bool:
        return not {("alt", "sse"), ("$alt", "sse")}.isdisjoint(parse_qsl(urlsplit(self.url).query))

    def _token_limit(self) -> Any:
        return self._field("generationConfig", "maxOutputTokens")

    def _read_offers(self) -> OfferedTools | None:
        offers = _offers(self.fields.get("tools") or Raw(b"[]"))
        # The cache has the tools, and gives nothing back.
        if self.has_stored_history():
            return offers.opened
        return offers if offers.by_name or offers.open_ended else None

    @cached_property
    def tool_choice(self) -> ToolChoice:
        config = self._field("toolConfig", "functionCallingConfig")
        names = field(config, "allowedFunctionNames")
        chosen = tuple(ChosenTool("tool", str(name)) for name in names) if isinstance(names, list) else ()
        match str(field(config, "mode") or "").upper():
            case "NONE":
                return ToolChoice("none")
            case "ANY":
                return ToolChoice("forced", chosen)
            case "VALIDATED":
                return ToolChoice("auto", chosen)
        return ANY_TOOL

    def read_history(self) -> History:
        return history.read_history(self._field("systemInstruction"), self._field("contents"))

    def has_stored_history(self) -> bool:
        return bool(self._field("cachedContent"))

    def read_stored_history(self, reply: Reply) -> Generator[str | list[str], Any, History]:
        yield from ()
        raise ProxyError(424, "history_unavailable", "cached content can't be read back")

    @property
    def may_run_unseen_tools(self) -> bool:
        return any(
            bytes(field(tool, "mcpServers") or b"[]") not in (b"[]", b"null")
            for tool in unread(self.fields.get("tools"))
        )

    @property
    def _resumes_a_reply(self) -> bool:
        return bool(self._field(_TOKEN))

    @property
    def answer_form(self) -> AnswerForm | None:
        config = member(self.fields, key_in(self.fields, "generationConfig"))
        asked = [(name_in(config, key_in(config, "responseMimeType")), schema_in(config, "responseSchema"))]
        for form in unread(field(config, "responseFormat")):
            text = member(form, "text")
            schema = field(text, "jsonSchema") or text.get("schema") or Raw(b"null")
            asked.append((name_in(text, key_in(text, "mimeType")), schema))
        # With another type, such as `text/x.enum`, a schema is about plain text.
        schemas = [
            schema for kind, schema in asked if "json" in kind.lower() or (not kind and bytes(schema) != b"null")
        ]
        return answer_form("json_schema", {"schema": max(schemas, key=len)}) if schemas else None

    def enforceable(self) -> Self:
        """Vertex can stream a call's arguments in pieces. They would only be held back, so it is asked not to."""
        config = self._field("toolConfig", "functionCallingConfig")
        if not field(config, "streamFunctionCallArguments"):
            return self
        config = without(config, key_in(config, "streamFunctionCallArguments"))
        return self._with_field("toolConfig", with_field(self._field("toolConfig"), "functionCallingConfig", config))

    def with_rules(self, rules: str) -> Self:
        # Beside a cache, Gemini refuses a system instruction.
        if self.has_stored_history():
            return self
        system = next(iter(listed(self._field("systemInstruction"))), {})
        return self._with_field(
            "systemInstruction", system | {"parts": [*listed(system.get("parts")), {"text": rules}]}
        )

    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        placed = place_in_history(turn, text, answers, signed_reasoning=False)
        parts = wire.write_parts(placed, lost_a_signature=len(answers) < len(turn.calls))
        results: list[Json] = [
            {"functionResponse": wire.names_of(answer.call) | {"response": {"error": answer.result}}}
            for answer in answers
        ]
        more = [
            {"role": "model", "parts": [part for part in parts if part != {"text": ""}]},
            {"role": "user", "parts": results or [{"text": note}]},
        ]
        retry = self.replacing(contents=envelope.appended(envelope.as_array(self.fields.get("contents")), more))
        # The history now belongs to one candidate, and asks for a reply of its own.
        if self._field("generationConfig", "candidateCount") not in (None, 1):
            retry = retry._with_field(
                "generationConfig", with_field(self._field("generationConfig"), "candidateCount", 1)
            )
        return retry.without((_TOKEN, snake(_TOKEN))) if self._resumes_a_reply else retry

    def read_whole(self, body: bytes) -> Reply | None:
        response = envelope.loads(body)
        if not isinstance(response, dict):
            return None
        return wire.read_reply(response, [wire.read_turn(*read) for read in wire.read_candidates(response, body)])

    def write_whole(self, delivery: Delivery) -> bytes | None:
        if delivery.is_untouched:
            return None
        first = delivery.attempts[0]
        candidates: list[Json] = []
        for position, own in enumerate(listed(field(first.wire, "candidates")) or [{"index": 0}]):
            parts = wire.write_parts(
                place(first.turns[position].wire or [], delivery.endings[position]),
                lost_a_signature=wire.lost_a_signature(delivery),
            )
            candidates.append(wire.write_candidate(own, parts, delivery, position))
        return envelope.dumps((delivery.first_wire or {}) | {"candidates": candidates} | wire.closing_fields(delivery))

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return GeminiStream(new_scanner, is_array=not self._asks_for_events)

    def stream_for(self, content_type: bytes, new_scanner: NewScanner) -> Stream | None:
        # A gateway may send events though it was not asked to.
        if sse.CONTENT_TYPE in content_type:
            return GeminiStream(new_scanner, is_array=False)
        if self.is_streamed and not self._asks_for_events and b"json" in content_type:
            return self.new_stream(new_scanner)
        return super().stream_for(content_type, new_scanner)
