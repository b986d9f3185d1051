"""A Responses request, its re-prompt, and its whole reply."""

from collections.abc import Iterator
from typing import Any, Self

from msgspec import Raw

from proxy.dialects import envelope, strict
from proxy.dialects.base import Continuations, NewScanner, Request, Stream
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.neutral import Delivered, Delivery, FinalChoice, Reply, ToolResult, Turn
from proxy.dialects.offers import OfferedTool, OfferedTools, definitions, function_offer, name_in, remembered
from proxy.dialects.ordered import place
from proxy.dialects.responses import continuity, history, wire
from proxy.dialects.responses.stream import ResponsesStream
from proxy.repair.history import History

_LOADS_TOOLS = (b'"additional_tools"', b'"tool_search_output"', b'"configuration_update"')


def _read_tools(tools: Raw, namespace: str = "") -> Iterator[OfferedTool]:
    for tool in definitions(tools):
        kind = name_in(tool, "type")
        if kind == "function":
            yield function_offer(tool, "parameters", namespace)
        elif kind == "namespace" and "tools" in tool and not namespace:
            yield from _read_tools(tool["tools"], name_in(tool))
        elif kind == "custom":
            yield OfferedTool(name_in(tool), None, namespace)


@remembered
def _offers(tools: Raw) -> OfferedTools:
    searches = any(name_in(tool, "type") == "tool_search" for tool in definitions(tools))
    return OfferedTools(_read_tools(tools), open_ended=searches)


def _tools_loaded_by(item: Json) -> list[Any]:
    if item.get("type") in ("additional_tools", "tool_search_output"):
        return objects(item.get("tools"))
    update = object_at(item, "tools") if item.get("type") == "configuration_update" else {}
    return [
        entry["definition"] for entry in objects(update.get("add") or update.get("replace")) if "definition" in entry
    ]


def _as_items(given: Any) -> list[Any]:
    if isinstance(given, list):
        return given
    return [{"role": "user", "content": given}] if given else []


class ResponsesRequest(Request):
    api = "responses"
    path_suffix = "/responses"

    def _read_offers(self) -> OfferedTools | None:
        if self.get("background"):
            return None  # its result is fetched later, by GET
        offers = _offers(self.fields["tools"]) if "tools" in self.fields else OfferedTools([])
        given = bytes(self.fields.get("input", b""))
        loaded = []
        if any(marker in given for marker in _LOADS_TOOLS):
            loaded = [tool for item in objects(self.get("input")) for tool in _tools_loaded_by(item)]
        # A stored prompt brings tools of its own.
        if loaded or self.get("prompt"):
            more = _offers(Raw(envelope.dumps(loaded))).by_name.values()
            offers = OfferedTools(
                [*offers.by_name.values(), *more], open_ended=offers.open_ended or bool(self.get("prompt"))
            )
        return offers if offers.by_name or offers.open_ended else None

    @property
    def tool_choice(self) -> str:
        choice = self.get("tool_choice")
        if isinstance(choice, dict):
            choice = choice.get("mode", "required")
        return "none" if choice == "none" else "forced" if choice == "required" else "auto"

    def read_history(self) -> History:
        items = _as_items(self._get_if_readable("input"))
        is_partial = bool(self._previous or self._conversation)
        return history.read_history(self._get_if_readable("instructions"), items, is_partial=is_partial)

    @property
    def wants_json(self) -> bool:
        return object_at(self.get("text"), "format").get("type") in ("json_object", "json_schema")

    @property
    def _conversation(self) -> str:
        conversation = self.get("conversation")
        name = text_at(conversation, "id") if isinstance(conversation, dict) else conversation
        return name if isinstance(name, str) else ""

    @property
    def _previous(self) -> str:
        previous = self.get("previous_response_id")
        return previous if isinstance(previous, str) else ""

    @property
    def _input(self) -> list[Any]:
        return _as_items(self.get("input"))

    def with_rules(self, rules: str) -> Self:
        instructions = self.get("instructions")
        return self.replacing(instructions=f"{instructions}\n\n{rules}" if instructions else rules)

    def with_strict_tools(self) -> Self:
        tools, stricter, converted = self.get("tools"), strict.Stricter(strict.OPENAI), set()
        for entry in objects(tools):
            namespace = text_at(entry, "name") if entry.get("type") == "namespace" else ""
            for tool in objects(entry.get("tools")) if namespace else [entry]:
                if tool.get("strict") is None and (schema := stricter.convert(tool.get("parameters"))):
                    tool |= {"parameters": schema, "strict": True}
                    converted.add((namespace, text_at(tool, "name")))
        return self.with_converted(tools, frozenset(converted)) if converted else self

    def followed_by(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        calls = [Delivered(answer.call, answer.original) for answer in answers]
        ending = FinalChoice(text, calls, "calls", addition="" if turn.text.strip() else text)
        said = [wire.write_item(item) for item in place(turn.wire or [], ending)]
        reasoning = [item for item in said if item.get("type") == "reasoning"]
        if self.get("store") is False and not all(item.get("encrypted_content") for item in reasoning):
            # The provider can't look that reasoning up, and refuses the ids that were paired with it.
            said = [{k: v for k, v in item.items() if k != "id"} for item in said if item not in reasoning]
        results = [continuity.output_item(answer.call, answer.result) for answer in answers]
        more = continuity.without_own_ids(said, {}) + (results or [{"role": "user", "content": note}])
        given = self.fields.get("input")
        if given and bytes(given).startswith(b"["):
            return self.replacing(input=envelope.appended(given, more))
        return self.replacing(input=self._input + more)

    def read_whole(self, body: bytes) -> Reply | None:
        response = envelope.loads(body)
        if not isinstance(response, dict) or not isinstance(response.get("output"), list):
            return None
        parts = [wire.new_part(item) for item in objects(response["output"])]
        for part in parts:
            part.written.write(wire.text_of(part.wire) if part.kind == "text" else "")
            part.closed = True
        reply = wire.read_reply(response, parts, in_conversation=bool(self._conversation))
        return (
            None if response.get("status") == "failed" and not reply.call_error and not reply.turns[0].calls else reply
        )

    def write_whole(self, delivery: Delivery) -> bytes | None:
        if delivery.report is None:
            return None
        return envelope.dumps(wire.final_response(self._shell(delivery), delivery))

    def _shell(self, delivery: Delivery) -> Json:
        first = delivery.attempts[0]
        if not first.wire:
            first.wire = next((r.wire for r in delivery.attempts if r.wire), None) or wire.made_up_response(self.model)
        return dict(first.wire)

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return ResponsesStream(new_scanner, self.model, in_conversation=bool(self._conversation))

    def note_keys(self) -> list[str]:
        references = continuity.referenced_ids(self.get("input")) if self._has_own_ids else []
        return [key for key in (self._previous, self._conversation, *references) if key]

    @property
    def _has_own_ids(self) -> bool:
        return wire.OWN_ID.encode() in bytes(self.fields.get("input", b""))

    def resumed(self, notes: Continuations) -> Self:
        note = notes.get(self._previous) or notes.get(self._conversation)
        if not note and not self._has_own_ids:
            return self
        items = continuity.without_own_ids(self._input, notes)
        if not note:
            return self if items == self._input else self.replacing(input=items)
        previous = {"previous_response_id": note["response"]} if self._previous else {}
        return self.replacing(input=continuity.continued(items, note), **previous)

    def notes_on(self, delivery: Delivery) -> Continuations:
        if delivery.report is None or (self.get("store") is False and not self._conversation):
            return {}
        notes = continuity.own_items(delivery)
        if note := continuity.note_on(delivery):
            notes[self._conversation or text_at(self._shell(delivery), "id")] = note
        return notes

    def spent_notes(self, notes: Continuations) -> list[str]:
        return [self._conversation] if self._conversation in notes else []
