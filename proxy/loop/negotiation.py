"""One choice, from its first turn to its ending: which calls stand, and what the model is told about the others."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from proxy.dialects.base import Request
from proxy.dialects.neutral import Delivered, FinalChoice, ToolResult, new_id
from proxy.dialects.offers import OfferedTool
from proxy.loop.examining import Checked, Examined
from proxy.loop.rulebook import Rulebook
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import Call, Fault, Outcome
from proxy.repair.lenient import Unreadable, read_json
from tool_registry.values import identity

_MAX_COMPARED = 64 * 1024


@dataclass(eq=False, slots=True)
class Slot:
    """The place of one call in the reply, and the calls that have tried for it. `tool` is None if any tool may."""

    tool: OfferedTool | None
    tries: list[Checked]
    from_first_turn: bool = False
    attempts: int = 1
    outcome: Outcome | None = None

    @property
    def last(self) -> Checked:
        return self.tries[-1]


@dataclass(slots=True)
class Negotiation:
    rules: Rulebook
    request: Request
    first: Examined
    slots: list[Slot] = field(default_factory=list)
    ending: FinalChoice | None = None
    retries: int = 0
    cuts: int = 0
    latest: Examined = field(init=False)
    _results: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.latest = self.first
        self.cuts = self.first.hit_limit
        # A reply that was refused as a whole may have held any calls.
        self.slots = [Slot(None if _stands_for_reply(item) else item.offer, [item], True) for item in self.first.calls]
        if not self.rejected:
            self._deliver()

    @property
    def rejected(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.outcome is None and not slot.last.passes]

    @property
    def max_retries(self) -> int:
        policies = [slot.last.spec.policy.max_retries if slot.last.spec else None for slot in self.rejected]
        return min(self.rules.settings.max_retries if limit is None else limit for limit in policies)

    @property
    def may_ask_again(self) -> bool:
        return self.latest.turn.repeatable and self.latest.turn.finish != "filtered" and self.cuts < 2

    def reprompt(self) -> Request:
        feedback = self.rules.feedback
        named = [item for item in self.latest.calls if item.call.name or item.call.opaque]
        answers = [ToolResult(item.call, _for_history(item), self._result(item)) for item in named]
        outstanding = "\n\n".join(
            (feedback.say("outstanding", excerpt(slot.last.name, 64)) + " ") * bool(slot.last.name)
            + feedback.rejection(slot.last.verdict.faults)
            for slot in self.rejected[:10]
            if not any(slot.last is item for item in named)
        )
        if answers and outstanding:
            answers[-1] = replace(answers[-1], result=f"{answers[-1].result}\n\n{outstanding}")
        # Providers refuse an assistant turn that is empty, and Mistral a user turn straight after a tool's.
        text = self.latest.text if answers or self.latest.text.strip() else "…"
        self.request = self.request.followed_by(self.latest.turn, text, answers, outstanding)
        self.retries += 1
        for slot in self.rejected:
            slot.attempts = self.retries + 1
        return self.request

    def take(self, retry: Examined) -> None:
        self.latest = retry
        self.cuts += retry.hit_limit
        self._results = {}
        if not retry.calls:
            if retry.text.strip() and self.rules.tool_choice != "forced":
                self.end(FinalChoice(self.first.text, [], retry.turn.finish, addition=retry.text), "withdrawn")
            return
        placed = self._assign(retry.calls)
        for slot, item in placed:
            slot.tries.append(item)
            if slot not in self.slots:
                self.slots.append(slot)
        if placed and all(item.passes for _, item in placed) and not retry.hit_limit:
            self._deliver()

    def end(self, ending: FinalChoice, outcome: Outcome) -> None:
        """Ends with the calls not delivered as they should be."""
        self.ending = ending
        delivered = {id(item.replaces) for item in ending.calls}
        for slot in self.slots:
            went_out = slot.last.passes and id(slot.tries[0].call) in delivered
            slot.outcome = _outcome_if_delivered(slot) if went_out or slot.last.mode != "enforce" else outcome

    def calls_of(self, slots: list[Slot]) -> list[Delivered]:
        calls, ids = [], set()
        for slot in slots:
            call = slot.last.delivered()
            # Servers that number their calls start again with each attempt.
            call = replace(call, id=new_id()) if call.id in ids else call
            ids.add(call.id)
            calls.append(Delivered(call, slot.tries[0].call if slot.from_first_turn else None))
        return calls

    def _deliver(self) -> None:
        for slot in self.slots:
            slot.outcome = _outcome_if_delivered(slot) if slot.last.passes else "withdrawn"
        calls = self.calls_of([slot for slot in self.slots if slot.last.passes])
        finish = self.latest.turn.finish
        self.ending = FinalChoice(self.first.text, calls, "calls" if calls and finish == "stop" else finish)

    def _assign(self, calls: list[Checked]) -> list[tuple[Slot, Checked]]:
        """The slot of each of a retry's calls that counts. Empty if the retry has failed."""
        accepted = [slot.last for slot in self.slots if slot.last.passes]
        repeats = {_content(item, text) for item in accepted for text in (item.call.arguments, item.verdict.arguments)}
        taken = {(item.offer, item.name) for item in accepted}
        fresh = [item for item in calls if _content(item, item.verdict.arguments) not in repeats]
        free, placed, crowded = self.rejected, [], []
        for item in fresh:
            if slot := _claim(free, item.offer) if item.offer else None:
                placed.append((slot, item))
            else:
                crowded.append(item)
        if any(_rewords(item, slot.last, accepted) for slot, item in placed):
            return self._ambiguous(fresh)
        served = Counter(item.offer for _, item in placed)
        # A place for any tool goes first to a tool that has no accepted call.
        for item in sorted(crowded, key=lambda item: (item.offer, item.name) in taken):
            has_accepted = (item.offer, item.name) in taken
            slot = _claim(free, None) or (free.pop(0) if free and not item.offer and not item.passes else None)
            if slot or not has_accepted:
                placed.append((slot or Slot(item.offer, [], attempts=self.retries + 1), item))
                served[item.offer] += 1
            elif served[item.offer]:
                return self._ambiguous(fresh)
        counted = {id(item) for _, item in placed}
        self._results = {id(item): self.rules.feedback.say("accepted") for item in calls if id(item) not in counted}
        return placed

    def _ambiguous(self, calls: list[Checked]) -> list[tuple[Slot, Checked]]:
        self._results = {id(item): self.rules.feedback.say("ambiguous") for item in calls}
        return []

    def _result(self, item: Checked) -> str:
        feedback = self.rules.feedback
        return self._results.get(id(item)) or (
            feedback.say("accepted") if item.passes else feedback.rejection(item.verdict.faults)
        )

    @property
    def faults(self) -> list[tuple[str, Fault]]:
        return [(slot.last.name, fault) for slot in self.rejected for fault in slot.last.verdict.faults]


def _stands_for_reply(item: Checked) -> bool:
    return bool(item.call.fault and not item.call.leaked)


def _outcome_if_delivered(slot: Slot) -> Outcome:
    return slot.last.verdict.outcome if slot.attempts == 1 else "reprompted"


def _claim(free: list[Slot], tool: OfferedTool | None) -> Slot | None:
    slot = next((slot for slot in free if slot.tool == tool), None)
    if slot:
        free.remove(slot)
    return slot


def _content(item: Checked, arguments: str) -> Hashable:
    if item.call.opaque:
        return item.name, repr([item.call.wire.get(key) for key in ("custom", "input", "operation", "action")])
    value = _read_if_small(arguments)
    return item.offer, item.name, arguments if value is None else identity(value[0])


def _rewords(item: Checked, rejected: Checked, accepted: list[Checked]) -> bool:
    """Whether the call is an accepted one but for optional fields, and changes what was right in the rejected one."""
    twins = [other for other in accepted if other.offer == item.offer]
    if not twins:
        return False
    new, old = _members(item), _members(rejected)
    faulty = {fault.path[0] for fault in rejected.verdict.faults if fault.path}
    if all(new[key] == value for key, value in old.items() if key in new and key not in faulty):
        return False
    return any(twin and (twin.items() <= new.items() or new.items() <= twin.items()) for twin in map(_members, twins))


def _members(item: Checked) -> dict[str, Hashable]:
    read = _read_if_small(item.verdict.arguments)
    return {key: identity(value) for key, value in read[0].items()} if read and isinstance(read[0], dict) else {}


def _read_if_small(arguments: str) -> tuple[object, list[str]] | None:
    return _read(arguments) if len(arguments) <= _MAX_COMPARED else None


def _read(arguments: str) -> tuple[object, list[str]] | None:
    try:
        return read_json(arguments)
    except Unreadable:
        return None


def _for_history(item: Checked) -> Call:
    """Providers refuse a history with an odd name, or with arguments that are not a JSON object."""
    if item.call.opaque:
        return item.call
    call = item.delivered()
    name = item.offer.name if item.offer else re.sub(r"[^a-zA-Z0-9_-]+", "_", call.name)[:64]
    unsound = any(
        not fault.path and fault.kind != "rule" and fault.code != "unknown-tool" for fault in item.verdict.faults
    )
    if item.spec is None or item.verdict.faults or item.mode != "enforce":
        read = None if len(call.arguments) > _MAX_COMPARED and (unsound or not item.spec) else _read(call.arguments)
        if not (read and isinstance(read[0], dict) and not read[1]):
            return replace(call, name=name, arguments="{}")
    return replace(call, name=name)
