"""One request, over all its choices and attempts: replies go in, and the next request or the delivery comes out."""

from proxy.dialects import usage
from proxy.dialects.base import Request
from proxy.dialects.envelope import Json
from proxy.dialects.neutral import Delivery, Reply
from proxy.errors import bad_upstream_reply
from proxy.loop.cap import ending_at_cap
from proxy.loop.examining import Examined
from proxy.loop.negotiation import Negotiation, Slot
from proxy.loop.rulebook import Rulebook
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import Outcome
from tool_registry.values import pointer

_WORST_FIRST: tuple[Outcome, ...] = ("exhausted", "reprompted", "withdrawn", "repaired", "valid")
_MAX_REPORTED_REPAIRS = 200


class Decider:
    def __init__(self, rules: Rulebook, reply: Reply, turns: list[Examined]) -> None:
        self._rules = rules
        self.replies = [reply]
        self.retries = 0
        self._choices = [Negotiation(rules, rules.request, turn) for turn in turns]
        self._asking: Negotiation | None = None

    def next_request(self) -> Request | None:
        """None once every choice has ended. The cap counts requests, so the choices share it."""
        for choice in sorted((c for c in self._choices if c.ending is None), key=lambda choice: choice.retries):
            if not choice.may_ask_again or self.retries >= choice.max_retries:
                self._give_up(choice)
                continue
            self._asking = choice
            self.retries += 1
            is_last, model = self.retries == choice.max_retries, self._rules.settings.retry_model
            request = choice.reprompt()
            return request.replacing(model=model) if is_last and model else request
        return None

    def take(self, reply: Reply, turns: list[Examined]) -> None:
        assert self._asking
        self.replies.append(reply)
        self._asking.take(turns[0])

    def retry_was_refused(self) -> None:
        assert self._asking
        self._give_up(self._asking)

    def _give_up(self, choice: Negotiation) -> None:
        if all(reply.call_error and reply.call_error.presumed for reply in self.replies):
            raise bad_upstream_reply("the stream ended before the reply did")
        choice.end(ending_at_cap(choice), "exhausted")

    def delivery(self) -> Delivery:
        endings = [choice.ending for choice in self._choices if choice.ending]
        usages = [reply.usage for reply in self.replies if reply.usage]
        if len(usages) < 2:
            return Delivery(self.replies, endings, usages[0] if usages else None, self._report(usages))
        shown = usage.summed(usages) if self._rules.settings.usage == "summed" else usage.as_one_request(usages)
        return Delivery(self.replies, endings, shown, self._report(usages))

    def first_calls(self, *, delivered: bool) -> list[Slot]:
        """One slot for each call of the first reply, with how it ended."""
        slots = [slot for choice in self._choices for slot in choice.slots if slot.from_first_turn]
        for slot in slots:
            if slot.last.mode != "enforce":
                slot.outcome = slot.last.verdict.outcome
            elif slot.outcome is None or not delivered:
                slot.outcome = "exhausted"
        observed = [item for choice in self._choices for item in choice.first.observed]
        return slots + [Slot(item.offer, [item], outcome=item.verdict.outcome) for item in observed]

    def _report(self, usages: list[Json]) -> Json | None:
        slots = [slot for choice in self._choices for slot in choice.slots if slot.last.mode == "enforce"]
        outcomes = {slot.outcome for slot in slots}
        repairs = [
            {"tool": slot.last.name, "path": excerpt(pointer(repair.path), 200), "repair": repair.name}
            for slot in slots
            if slot.outcome not in ("exhausted", "withdrawn")
            for repair in slot.last.verdict.repairs[:_MAX_REPORTED_REPAIRS]
        ]
        if not repairs and outcomes <= {"valid", "unchecked"}:
            return None
        return {
            "outcome": next((outcome for outcome in _WORST_FIRST if outcome in outcomes), "unchecked"),
            "attempts": self.retries + 1,
            "repairs": repairs[:_MAX_REPORTED_REPAIRS],
            "usage": usage.summed(usages),
        }
