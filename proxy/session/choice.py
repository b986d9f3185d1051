"""One choice of a reply, from its first turn to its end. The app gets the calls of one turn, or none."""

from proxy.dialects.base import Request
from proxy.dialects.neutral import NOTHING_SAID, Turn
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps
from proxy.session.context import RequestContext
from proxy.session.decisions import Decision, in_words, with_calls
from proxy.session.reprompt import Reprompter, Told
from proxy.session.retries import held_to_earlier


class ChoiceState:
    """`decision` is None for as long as the model is to be asked again."""

    def __init__(self, context: RequestContext, first: CheckedTurn) -> None:
        self.context = context
        self.turns = [first]
        self.decision: Decision | None = None
        self.retries = 0
        self.words: CheckedTurn | None = first if first.is_doubted or first.has_stalled else None
        """A turn that the app can be given as text, if asking on leads to no call."""
        self.discarded: list[Turn] = []
        """The turns after `words`, once the app gets those: the conversation goes on without them."""
        self._reprompter = Reprompter(context)
        if not first.rejected:
            self.decision = with_calls(first, first, "delivered", context)

    @property
    def first(self) -> CheckedTurn:
        return self.turns[0]

    @property
    def latest(self) -> CheckedTurn:
        return self.turns[-1]

    @property
    def current(self) -> CheckedTurn:
        """The latest turn that has calls."""
        return next((turn for turn in reversed(self.turns) if turn.calls), self.first)

    @property
    def told(self) -> list[Told]:
        return self._reprompter.told

    @property
    def max_retries(self) -> int:
        limits = [item.policy.max_retries for item in self.current.rejected]
        return min(self.context.settings.max_retries if limit is None else limit for limit in limits)

    @property
    def was_cut_twice(self) -> bool:
        return sum(turn.hit_limit for turn in self.turns) > 1

    @property
    def may_ask_again(self) -> bool:
        turn = self.latest.turn
        if any(item.has_conflict for item in self.current.rejected):
            return False
        if self.latest.answer and self.latest.hit_limit:
            return False
        return turn.repeatable and turn.finish != "filtered" and not self.was_cut_twice

    @property
    def has_fallback(self) -> bool:
        """Whether the app can be given what it would have got with no proxy, if a further request fails."""
        return self.words is not None or self.latest.answer is not None

    def tries_at(self, position: int) -> list[CheckedCall]:
        """A call of the first turn, and what became of it in each retry."""
        later = [turn.calls[turn.successors[position]] for turn in self.turns if position in turn.successors]
        return [self.first.calls[position], *later]

    def next_request(self) -> Steps[Request]:
        chains = map(self.tries_at, range(len(self.first.calls)))
        earlier_tries = {tries[-1]: tries[:-1] for tries in chains}
        request = yield from self._reprompter.answer(self.latest, self.current, earlier_tries)
        self.retries += 1
        return request

    def take(self, retry: CheckedTurn) -> Steps[None]:
        was_asked_about_markup = self.latest.is_doubted
        if not retry.calls or retry.is_doubted:
            self.turns.append(retry)
            # What the model says of its markup is an answer to us. The app gets the reply that was asked about.
            if self._has_words_for_the_app(retry) and not (was_asked_about_markup and self.words):
                self.words = retry
            is_to_be_asked_about = retry.is_doubted and not was_asked_about_markup
            if self.words and not is_to_be_asked_about:
                self.end_in_words(self.words)
            return

        retry = yield from held_to_earlier(retry, self.turns)
        if was_asked_about_markup and self.words and retry.brings_new_calls:
            # Our question must not bring about a call that the model had not written.
            self.turns.append(CheckedTurn(retry.turn, retry.text, []))
            self.end_in_words(self.words)
            return
        self.turns.append(retry)
        self.words = None
        if not retry.rejected:
            self.decision = with_calls(retry, self.first, "delivered", self.context)

    def end_in_words(self, words: CheckedTurn) -> None:
        spoken = self.turns.index(words)
        self.discarded = [later.turn for later in self.turns[spoken + 1 :]]
        self.decision = in_words(self.turns[: spoken + 1], self.context)

    def _has_words_for_the_app(self, retry: CheckedTurn) -> bool:
        if retry.turn.refusal:
            return True
        # A small model may copy what stands for its empty turn.
        return bool(retry.turn.text.replace(NOTHING_SAID, "").strip()) and not self.context.forces_a_call
