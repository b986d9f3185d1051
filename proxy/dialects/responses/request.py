"""A Responses request, its re-prompt, and its whole reply."""

from collections.abc import Generator, Iterator
from typing import Any, Self

from msgspec import Raw
from propcache import cached_property

from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTools
from proxy.core.model.reply import Call, Reply, ToolResult, Turn, new_id
from proxy.dialects import envelope
from proxy.dialects.answer_forms import answer_form, member
from proxy.dialects.base import Continuations, Request, Stream
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.offers import name_in
from proxy.dialects.parts import Part, place_in_history
from proxy.dialects.responses import continuity, history, stored, wire
from proxy.dialects.responses import tools as offered
from proxy.dialects.responses.layout import final_response, lay_out
from proxy.dialects.responses.stream import ResponsesStream
from proxy.dialects.text_gate import NewScanner


def _as_items(given: Any) -> list[Any]:
    if isinstance(given, list):
        return given
    return [{"role": "user", "content": given}] if given else []


def _whole_part(item: Json) -> Part:
    part = wire.new_part(item)
    part.closed = True
    if part.kind == "text":
        part.written.write(wire.text_of(item))
    return part


def _without_stored_reasoning(items: list[Json]) -> list[Json]:
    """With `store: false` the provider can't look reasoning up, and refuses the ids that were paired with it."""
    if not any(map(_must_be_looked_up, items)):
        return items
    others = [item for item in items if item.get("type") != "reasoning" or wire.is_plain_reasoning(item)]
    return [{key: value for key, value in item.items() if key != "id"} for item in others]


def _must_be_looked_up(item: Json) -> bool:
    return item.get("type") == "reasoning" and not item.get("encrypted_content") and not wire.is_plain_reasoning(item)


class ResponsesRequest(Request):
    def _read_offers(self) -> OfferedTools | None:
        if self.is_fetched_later:
            return None
        offers = offered.listed_in(self.fields.get("tools") or Raw(b"[]"))
        if self._added_tools:
            offers = offers.extended(offered.listed_in(Raw(envelope.dumps(self._added_tools))).by_name.values())
        # A stored prompt brings tools of its own.
        if self.get("prompt") or (offers.by_name and self._may_inherit_tools):
            offers = offers.opened
        return offers if offers.by_name or offers.open_ended else None

    @cached_property
    def _added_tools(self) -> list[Any]:
        if offered.may_add_tools(bytes(self.fields.get("input", b""))):
            return offered.added_by(self.get("input"))
        return []

    @property
    def _may_inherit_tools(self) -> bool:
        """Whether a turn that the provider has stored may have added tools."""
        if self._conversation:
            return True  # items can be put into it by other routes
        return bool(self._previous) and not offered.has_no_added_tools(self._previous)

    def read_history(self) -> History:
        return history.read_history(self._get_if_readable("instructions"), _as_items(self._get_if_readable("input")))

    def has_stored_history(self) -> bool:
        return bool(self._previous or self._conversation or self._has_references)

    @property
    def may_be_stored(self) -> bool:
        return self.get("store") is not False or bool(self._conversation)

    @cached_property
    def _has_references(self) -> bool:
        """Whether the input names an item that it does not hold. Reasoning is nothing that a rule could see."""
        items = objects(self._get_if_readable("input"))
        references = [item for item in items if item.get("type") in ("item_reference", None) and "role" not in item]
        return any(not text_at(item, "id").startswith("rs_") for item in references)

    def read_stored_history(self, reply: Reply) -> Generator[str | list[str], Any, History]:
        own = objects(self._input)
        if self._has_references:
            own = yield from stored.of_input(text_at(reply.wire or {}, "id"))
        earlier = yield from stored.of_chain(self._previous)
        if self._conversation:
            earlier = yield from stored.of_conversation(self._conversation)
            # Once a response is complete, its input and output have joined the conversation.
            said = {text_at(part.wire, "id") for part in reply.turns[0].wire or ()} - {""}
            if joined := [at for at, item in enumerate(earlier) if text_at(item, "id") in said]:
                earlier, own = earlier[: joined[0]], []
        items = stored.as_the_app_has_it(earlier + own)
        repairs = yield [stored.repair_key(item) for item in items if item.get("type") == "function_call"]
        as_run = [item | repairs.get(stored.repair_key(item), {}) for item in items]
        return history.read_history(self._get_if_readable("instructions"), as_run)

    def repairs_to_keep(self, calls: list[Call]) -> Continuations:
        repairs = {}
        for call in calls if self.may_be_stored else ():
            as_run = {"name": call.name, "arguments": call.arguments}
            if call.wire and not call.opaque and call.wire | as_run != call.wire:
                repairs[stored.repair_key(call.wire)] = as_run
        return repairs

    @property
    def is_fetched_later(self) -> bool:
        return bool(self.get("background")) and not self.get("stream")

    @property
    def answer_form(self) -> AnswerForm | None:
        asked = member(self.fields, "text", "format")
        if not asked or self.is_fetched_later:
            return None
        return answer_form(name_in(asked, "type"), asked)

    @property
    def _conversation(self) -> str:
        if "conversation" not in self.fields:
            return ""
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
        instructions, given = self.get("instructions"), self.fields.get("input")
        items = envelope.items(given) if given and not instructions and bytes(given).startswith(b"[") else []
        first = envelope.loads(items[0]) if items else None
        # Servers make a system message of `instructions`, and many chat templates take only one.
        if isinstance(first, dict) and first.get("role") in ("system", "developer") and first.get("content"):
            content = first["content"]
            if isinstance(content, list):
                content = [*content, {"type": "input_text", "text": rules}]
            else:
                content = f"{content}\n\n{rules}"
            return self.replacing(input=[first | {"content": content}, *items[1:]])
        return self.replacing(instructions=f"{instructions}\n\n{rules}" if instructions else rules)

    def _functions_in(self, tools: Any) -> Iterator[tuple[str, Json]]:
        for entry in objects(tools):
            if entry.get("type") == "namespace":
                for tool in objects(entry.get("tools")):
                    yield text_at(entry, "name"), tool
            else:
                yield "", entry

    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        is_stored = self.get("store") is not False
        placed = place_in_history(turn, text, answers, signed_reasoning=False)
        said = [wire.write_item(item, new_id()) for item in placed]
        if not is_stored:
            said = _without_stored_reasoning(said)

        mark = stored.marked if is_stored else lambda text, call_id: text
        results = [continuity.output_item(answer.call, mark(answer.result, answer.call.id)) for answer in answers]
        more = continuity.without_own_ids(said, {}) + (results or [{"role": "user", "content": mark(note, "")}])

        given = self.fields.get("input")
        if given and bytes(given).startswith(b"["):
            retry = self.replacing(input=envelope.appended(given, more))
        else:
            retry = self.replacing(input=self._input + more)
        # The client never learns a retry's id, so it could not cancel one that ran on in the background.
        if self.get("background"):
            return retry.replacing(background=False)
        return retry

    def read_whole(self, body: bytes) -> Reply | None:
        response = envelope.loads(body)
        if not isinstance(response, dict) or not isinstance(response.get("output"), list):
            return None
        parts = list(map(_whole_part, objects(response["output"])))
        reply = wire.read_reply(response, parts, in_conversation=bool(self._conversation))
        if reply.call_error or reply.turns[0].calls:
            return reply
        is_no_answer = response.get("status") in ("failed", "queued")
        return None if is_no_answer else reply

    def write_whole(self, delivery: Delivery) -> bytes | None:
        if delivery.is_untouched:
            return None
        return envelope.dumps(final_response(self._shell(delivery), delivery, lay_out(delivery)))

    def _shell(self, delivery: Delivery) -> Json:
        first = delivery.attempts[0]
        # Kept, because a continuation goes by the id that the client saw.
        if not first.wire:
            first.wire = delivery.first_wire or wire.made_up_response(self.model)
        return dict(first.wire)

    def new_stream(self, new_scanner: NewScanner) -> Stream:
        return ResponsesStream(new_scanner, self.model, in_conversation=bool(self._conversation))

    def continuation_keys(self) -> list[str]:
        references = continuity.referenced_ids(self.get("input")) if self._has_own_ids else []
        return [key for key in (self._previous, self._conversation, *references) if key]

    @property
    def _has_own_ids(self) -> bool:
        return wire.OWN_ID.encode() in bytes(self.fields.get("input", b""))

    def resumed(self, continuations: Continuations) -> Self:
        continuation = continuations.get(self._previous) or continuations.get(self._conversation)
        if not continuation and not self._has_own_ids:
            return self
        given = self._input
        items = continuity.without_own_ids(given, continuations)
        if not continuation:
            return self if items == given else self.replacing(input=items)
        resumed = self.replacing(input=continuity.continued(items, continuation))
        if self._previous:
            return resumed.replacing(previous_response_id=continuation["response"])
        return resumed

    def continuations_of(self, delivery: Delivery) -> Continuations:
        if not self.may_be_stored:
            return {}
        lists_all_tools = self.offers is not None and not self.offers.open_ended and not self._added_tools
        offered.remember_responses(delivery.attempts, may_have_added_tools=not lists_all_tools)
        if delivery.report is None:
            return {}
        layout = lay_out(delivery)
        continuations = continuity.own_items(layout)
        if continuation := continuity.continuation_of(delivery, layout):
            continuations[self._conversation or text_at(self._shell(delivery), "id")] = continuation
        return continuations

    def spent_continuations(self, continuations: Continuations) -> list[str]:
        return [self._conversation] if self._conversation in continuations else []
