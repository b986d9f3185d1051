"""One choice of a reply, from its first turn to its end: which calls stand, and which are still wrong."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from proxy.dialects.base import Request
from proxy.dialects.neutral import FinalChoice, Turn
from proxy.repair.findings import Fault, Outcome
from proxy.session.answers import final_with_answer
from proxy.session.batch import calls_of, ready_to_go
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.corrections import add_try, question_held_calls
from proxy.session.history_checks import hold_together
from proxy.session.pairing import Pair, pair_calls
from proxy.session.push import is_grounded, is_worth_pushing
from proxy.session.reprompt import Reprompter, Told
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget


class ChoiceState:
    """`final` is None for as long as the model is to be asked again."""

    def __init__(self, context: RequestContext, first: CheckedTurn) -> None:
        self.context = context
        self.turns = [first]
        self.histories = [CallHistory([item], {0}) for item in first.calls]
        self.final: FinalChoice | None = None
        self.going: list[CallHistory] = []
        """The calls that `final` gives the app."""
        self.fallback: CheckedCall | None = None
        """The call that it gives in their place."""
        self.retries = 0
        self.words: CheckedTurn | None = first if first.is_doubted or first.has_stalled else None
        """A turn that the app can be given as text, if asking on leads to no call."""
        self.discarded: list[Turn] = []
        """The turns after `words`, once the app gets those: the conversation goes on without them."""
        self._is_pushing = False
        """Whether the next request is a push, whose answer has to be grounded."""
        self._reprompter = Reprompter(context)
        if not self.rejected:
            self._deliver(self.histories)

    @property
    def first(self) -> CheckedTurn:
        return self.turns[0]

    @property
    def latest(self) -> CheckedTurn:
        return self.turns[-1]

    @property
    def told(self) -> list[Told]:
        return self._reprompter.told

    @property
    def rejected(self) -> list[CallHistory]:
        return [history for history in self.histories if not history.last.passes]

    @property
    def in_first_turn(self) -> list[CallHistory]:
        return [history for history in self.histories if history.from_first_turn]

    @property
    def in_latest_turn(self) -> list[CallHistory]:
        return [history for history in self.histories if len(self.turns) - 1 in history.turns]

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
        if any(history.last.has_conflict for history in self.rejected):
            return False
        if self.latest.answer and self.latest.hit_limit:
            return False
        return turn.repeatable and turn.finish != "filtered" and not self.was_cut_twice

    @property
    def has_fallback(self) -> bool:
        """Whether the app can be given what it would have got with no proxy, if a further request fails."""
        return self.words is not None or self.latest.answer is not None

    def next_request(self) -> Steps[Request]:
        rejected = self.rejected
        if self._is_pushing:
            request = yield from self._reprompter.push(rejected)
        else:
            request = yield from self._reprompter.answer(self.latest, rejected)
        self.retries += 1
        for history in rejected:
            history.attempts = self.retries + 1
        return request

    def take(self, retry: CheckedTurn) -> Steps[None]:
        self.turns.append(retry)
        if self._is_pushing:
            yield from self._take_answer_to_push(retry)
        elif retry.is_doubted:
            self._take_doubted(retry)
        elif retry.calls:
            yield from self._take_calls(retry)
        elif self._may_end_in(retry):
            yield from self._take_words(retry)
        elif self.words:
            self.end_in_words(self.words)

    def end_in_words(self, words: CheckedTurn) -> None:
        self.discarded = [later.turn for later in self.turns[self.turns.index(words) + 1 :]]
        if words is self.first:
            self.end(FinalChoice(words.turn.text, [], words.turn.finish), "withdrawn")
        else:
            self.end(
                FinalChoice(self.first.text, [], words.turn.finish, addition=words.turn.text or words.text), "withdrawn"
            )

    def end(self, final: FinalChoice, outcome: Outcome) -> None:
        """Ends without the calls going out as they should."""
        self.final = final
        replaced = {item.replaces for item in final.calls}
        for history in self.histories:
            went_out = history.last.passes and history.tries[0].call in replaced
            history.outcome = history.outcome_if_delivered if went_out else outcome

    def _may_end_in(self, retry: CheckedTurn) -> bool:
        if self.first.is_doubted or not (retry.text.strip() or retry.is_doubted):
            return False
        return not self.context.forces_a_call or bool(retry.turn.refusal)

    def _take_doubted(self, retry: CheckedTurn) -> None:
        """Markup that may be a mere quotation is no try at any call. The model is asked about it."""
        if self._may_end_in(retry) and retry.turn.text.strip():
            self.words = retry

    def _take_calls(self, retry: CheckedTurn) -> Steps[None]:
        pairs = yield from self._pair(retry.calls)
        if not self.first.is_doubted:
            self.words = None
        elif not self._stands_by_its_calls(retry, pairs):
            self.end_in_words(self.first)
            return
        if pairs is None:
            self.turns[-1] = replace(retry, is_ambiguous=True)
            question_held_calls(self.histories, retry.calls)
            return
        unknown = [item for item in retry.calls if item.tool is None and not item.passes]
        question_held_calls(self.histories, unknown)
        yield from self._take_pairs(retry, pairs)
        # The stall used up the request that would have come before a push.
        if self.first.has_stalled and self.final is None and self.retries + 1 == self.max_retries:
            yield from self._push_if_worthwhile()

    def _stands_by_its_calls(self, retry: CheckedTurn, pairs: list[Pair] | None) -> bool:
        if pairs is None:
            return False
        for item, pair in zip(retry.calls, pairs, strict=True):
            if pair.history is None or pair.difference.changed or pair.difference.left_out:
                return False
            quoted = self.histories[pair.history].tries[0]
            if quoted.name and not item.has_name_like(quoted):
                return False
        return True

    def _take_pairs(self, retry: CheckedTurn, pairs: list[Pair]) -> Steps[None]:
        named = []
        for item, pair in zip(retry.calls, pairs, strict=True):
            named.append((yield from self._add(item, pair)))
        going = ready_to_go(self.histories, named)
        accepted = [history for history in self.histories if history.last.passes]
        all_pass = yield from hold_together(going or accepted, retry, self.context)
        # A call is answered as it now stands, unless it only repeats one that was accepted.
        standing = {history.last.call: history.last for history in named}
        self.turns[-1] = replace(retry, calls=[standing.get(item.call, item) for item in retry.calls])
        if going and all_pass:
            self._deliver(going)

    def _take_words(self, retry: CheckedTurn) -> Steps[None]:
        self.words = retry
        if retry.turn.finish == "stop" and not retry.turn.refusal:
            yield from self._push_if_worthwhile()
        if not self._is_pushing:
            self.end_in_words(retry)

    def _push_if_worthwhile(self) -> Steps[None]:
        if not self.context.settings.follow_up:
            return
        rejected = [history.last for history in self.rejected]
        self._is_pushing = yield from self._against_conversation(is_worth_pushing, rejected)

    def _take_answer_to_push(self, retry: CheckedTurn) -> Steps[None]:
        corrections = yield from self._corrections_in(retry)
        calls, pairs = list(corrections), list(corrections.values())
        answered = [self.histories[pair.history] for pair in pairs if pair.history is not None]
        is_complete = all(history in answered for history in self.rejected)
        if is_complete and (yield from self._against_conversation(is_grounded, calls, pairs)):
            yield from self._take_pairs(replace(retry, calls=calls), pairs)
        if self.words and self.final is None:
            self.end_in_words(self.words)

    def _corrections_in(self, retry: CheckedTurn) -> Steps[dict[CheckedCall, Pair]]:
        """With no turn of its own before it, a model starts the task anew. Only its corrections were asked for."""
        if retry.is_doubted:
            return {}
        pairs = yield from self._pair(retry.calls)
        return {item: pair for item, pair in zip(retry.calls, pairs or (), strict=False) if pair.history is not None}

    def _against_conversation(self, test: Callable[..., bool], calls: list[CheckedCall], *more: Any) -> Steps[bool]:
        texts = [message.text for message in self.context.history.messages if message.role != "assistant"]
        try:
            return (yield from within_budget(size_of(calls) + sum(map(len, texts)), test, calls, *more, texts))
        except OverBudget:
            return False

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

    def _deliver(self, going: list[CallHistory]) -> None:
        self.going = going
        for history in self.histories:
            history.outcome = history.outcome_if_delivered if history in going else "withdrawn"
        finish = self.latest.turn.finish
        if answer := next((history.last for history in going if history.last.is_answer), None):
            self.final = final_with_answer(answer.verdict.arguments, self.first, finish)
            return
        if going and finish == "stop":
            finish = "calls"
        self.final = FinalChoice(self.first.text, calls_of(going), finish)
