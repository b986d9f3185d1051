"""One choice of a reply, from its first turn to its end: which calls stand, and which are still wrong."""

from dataclasses import replace

from proxy.dialects.base import Request
from proxy.dialects.neutral import Delivered, FinalChoice, new_id
from proxy.repair.findings import Fault, Outcome
from proxy.session.calls import CallHistory, CheckedCall, CheckedTurn
from proxy.session.context import RequestContext
from proxy.session.pairing import Ambiguous, pair, without_repeats
from proxy.session.reprompt import reprompt


class ChoiceState:
    """`final` is None for as long as the model has to be asked again."""

    def __init__(self, context: RequestContext, first: CheckedTurn) -> None:
        self.context = context
        self.turns = [first]
        self.histories = [CallHistory([item], from_first_turn=True) for item in first.calls]
        self.final: FinalChoice | None = None
        self.retries = 0
        self._request = context.request
        self._remarks: dict[CheckedCall, str] = {}
        if not self.rejected:
            self._deliver()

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

    def take(self, retry: CheckedTurn) -> None:
        self.turns.append(retry)
        self._remarks = {}
        if retry.calls:
            self._take_calls(retry)
        elif retry.text.strip() and not self.context.forces_a_call:
            self.end(FinalChoice(self.first.text, [], retry.turn.finish, addition=retry.text), "withdrawn")

    def end(self, final: FinalChoice, outcome: Outcome) -> None:
        """Ends without the calls going out as they should."""
        self.final = final
        replaced = {item.replaces for item in final.calls}
        for history in self.histories:
            went_out = history.last.passes and history.tries[0].call in replaced
            history.outcome = history.outcome_if_delivered if went_out else outcome

    def _take_calls(self, retry: CheckedTurn) -> None:
        accepted = [history.last for history in self.histories if history.last.passes]
        fresh = without_repeats(retry.calls, accepted)
        try:
            pairs = pair(fresh, accepted, self.rejected)
        except Ambiguous:
            self._remarks = dict.fromkeys(fresh, "ambiguous")
            return
        self._remarks = {item: "accepted" for item in retry.calls if item not in pairs}
        for item, history in pairs.items():
            if history is None:
                history = CallHistory(attempts=self.retries + 1)
                self.histories.append(history)
            history.tries.append(item)
        if pairs and all(item.passes for item in pairs) and not retry.hit_limit:
            self._deliver()

    def _deliver(self) -> None:
        for history in self.histories:
            history.outcome = history.outcome_if_delivered if history.last.passes else "withdrawn"
        calls = calls_of([history for history in self.histories if history.last.passes])
        finish = self.latest.turn.finish
        if calls and finish == "stop":
            finish = "calls"
        self.final = FinalChoice(self.first.text, calls, finish)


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
