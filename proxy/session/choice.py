"""One choice of a reply, from its first turn to its end: which calls stand, and which are still wrong."""

from dataclasses import replace

from proxy.dialects.base import Request
from proxy.dialects.neutral import Delivered, FinalChoice, new_id
from proxy.repair.findings import Fault, Outcome
from proxy.session.calls import CallHistory, CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.corrections import add_try
from proxy.session.pairing import Pair, pair_calls
from proxy.session.reprompt import reprompt
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget


class ChoiceState:
    """`final` is None for as long as the model has to be asked again."""

    def __init__(self, context: RequestContext, first: CheckedTurn) -> None:
        self.context = context
        self.turns = [first]
        self.histories = [CallHistory([item], {0}) for item in first.calls]
        self.final: FinalChoice | None = None
        self.retries = 0
        self._request = context.request
        self._remarks: dict[CheckedCall, str] = {}
        if not self.rejected:
            self._deliver(self.histories)

    @property
    def first(self) -> CheckedTurn:
        return self.turns[0]

    @property
    def latest(self) -> CheckedTurn:
        return self.turns[-1]

    @property
    def rejected(self) -> list[CallHistory]:
        return [history for history in self.histories if not history.last.passes]

    @property
    def faults(self) -> list[tuple[str, Fault]]:
        """Each with its tool's name."""
        return [(history.last.name, fault) for history in self.rejected for fault in history.last.verdict.faults]

    @property
    def max_retries(self) -> int:
        limits = [history.last.policy.max_retries for history in self.rejected]
        return min(self.context.settings.max_retries if limit is None else limit for limit in limits)

    @property
    def was_cut_twice(self) -> bool:
        return sum(turn.hit_limit for turn in self.turns) > 1

    @property
    def may_ask_again(self) -> bool:
        turn = self.latest.turn
        return turn.repeatable and turn.finish != "filtered" and not self.was_cut_twice

    def next_request(self) -> Request:
        rejected = self.rejected
        self._request = reprompt(self._request, self.latest, rejected, self._remarks, self.context.feedback)
        self.retries += 1
        for history in rejected:
            history.attempts = self.retries + 1
        return self._request

    def take(self, retry: CheckedTurn) -> Steps[None]:
        self.turns.append(retry)
        self._remarks = {}
        if retry.calls:
            yield from self._take_calls(retry)
        elif self.first.is_doubted:
            self.end(self.first_reply_as_text(), "withdrawn")
        elif retry.text.strip() and not self.context.forces_a_call:
            self.end(FinalChoice(self.first.text, [], retry.turn.finish, addition=retry.text), "withdrawn")

    def first_reply_as_text(self) -> FinalChoice:
        return FinalChoice(self.first.turn.text, [], self.first.turn.finish)

    def end(self, final: FinalChoice, outcome: Outcome) -> None:
        """Ends without the calls going out as they should."""
        self.final = final
        replaced = {item.replaces for item in final.calls}
        for history in self.histories:
            went_out = history.last.passes and history.tries[0].call in replaced
            history.outcome = history.outcome_if_delivered if went_out else outcome

    def _take_calls(self, retry: CheckedTurn) -> Steps[None]:
        pairs = yield from self._pair(retry.calls)
        if self.first.is_doubted and not _stands_by_its_calls(pairs):
            self.end(self.first_reply_as_text(), "withdrawn")
            return
        if pairs is None:
            self._remarks = dict.fromkeys(retry.calls, "ambiguous")
            return
        named = []
        for item, pair in zip(retry.calls, pairs, strict=True):
            named.append((yield from self._add(item, pair)))
        # A call is answered as it now stands, unless it only repeats one that was accepted.
        judged = [h.last if h.last.call is item.call else item for item, h in zip(retry.calls, named, strict=True)]
        self.turns[-1] = replace(retry, calls=judged)
        if going := self._ready_to_go(named):
            self._deliver(going)

    def _pair(self, calls: list[CheckedCall]) -> Steps[list[Pair] | None]:
        tries = [*calls, *(item for history in self.histories for item in history.tries)]
        try:
            return (yield from within_budget(size_of(tries), pair_calls, calls, self.histories))
        except OverBudget:
            return None

    def _add(self, item: CheckedCall, pair: Pair) -> Steps[CallHistory]:
        turn = len(self.turns) - 1
        if pair.history is None:
            self.histories.append(CallHistory([item], {turn}, attempts=self.retries + 1))
            return self.histories[-1]
        history = self.histories[pair.history]
        history.turns.add(turn)
        if not (pair.is_repeat and history.last.passes):
            yield from add_try(history, item, pair)
        return history

    def _ready_to_go(self, named: list[CallHistory]) -> list[CallHistory]:
        """The latest word wins: the retry's calls, and those held calls whose partners have all been corrected."""
        if self.latest.hit_limit or not all(history.last.passes for history in named):
            return []
        rejected = self.rejected
        for history in named:
            partners = [other for other in rejected if other.turns & history.turns]
            # To send a held call again does not correct the call that it waits for.
            if history.was_held and not all(other.last.is_ruled_out for other in partners):
                return []
        blocked = {turn for history in rejected for turn in history.turns}
        return [h for h in self.histories if h in named or (h.last.passes and not h.turns & blocked)]

    def _deliver(self, going: list[CallHistory]) -> None:
        for history in self.histories:
            history.outcome = history.outcome_if_delivered if history in going else "withdrawn"
        finish = self.latest.turn.finish
        if going and finish == "stop":
            finish = "calls"
        self.final = FinalChoice(self.first.text, calls_of(going), finish)


def _stands_by_its_calls(pairs: list[Pair] | None) -> bool:
    if pairs is None:
        return False
    return all(pair.history is not None and not pair.difference.changed for pair in pairs)


def calls_of(histories: list[CallHistory]) -> list[Delivered]:
    calls, ids = [], set()
    for history in histories:
        call = history.last.as_delivered()
        # Servers that number their calls start again with each attempt.
        if call.id in ids:
            call = replace(call, id=new_id())
        ids.add(call.id)
        calls.append(Delivered(call, history.tries[0].call if history.from_first_turn else None))
    return calls
