"""Adds up what one request cost, and turns that into its events."""

import time
from dataclasses import replace

from proxy.dialects.usage import total_tokens
from proxy.healing.healer import Healer
from proxy.repair.findings import Outcome
from proxy.session.attempt import Attempt
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall
from proxy.session.choice import ChoiceState
from proxy.session.endings import GONE_OUT, RequestEnd, ending_of, later_calls
from proxy.session.events import AttemptEnded, CallEnded, ChecksEnded, Cost, Ended, HealingEnded, Origin
from proxy.session.failures import cause_of


class RequestStats:
    def __init__(self, origin: Origin) -> None:
        self.check_seconds = 0.0
        self.checks_began = 0.0
        self._origin = origin
        self._began = time.perf_counter()

    def ended(self, attempts: list[Attempt], choices: list[ChoiceState], end: RequestEnd) -> Ended:
        ended_attempts = list(map(self._attempt_ended, attempts))
        cost = Cost(time.perf_counter() - self._began, sum(attempt.tokens for attempt in ended_attempts))
        calls = [call for choice in choices for call in self._first_calls(choice, cost, end)]
        if not calls:
            return Ended(ended_attempts, None, [])
        later = []
        if end is RequestEnd.DELIVERED:
            later = [call for choice in choices for call in self._later_calls(choice, cost)]
        last = ended_attempts[-1]
        calls, later = _with_last_attempt(calls, last), _with_last_attempt(later, last)
        checks = ChecksEnded(self._origin, self.check_seconds, self.checks_began)
        return Ended(ended_attempts, checks, _with_shares(calls, ended_attempts), later_calls=tuple(later))

    def _attempt_ended(self, attempt: Attempt) -> AttemptEnded:
        tokens = total_tokens(attempt.reply.usage) if attempt.reply else 0
        failure = None
        if attempt.failure:
            failure = cause_of(attempt)
            # Its traceback refers back to the attempt, and the cycle would keep the request in memory.
            attempt.failure = None
        retry_model = None
        if attempt.is_retry and attempt.request.model != self._origin.model:
            retry_model = attempt.request.model
        return AttemptEnded(
            self._origin, attempt.is_retry, attempt.seconds, tokens, attempt.began, attempt.reply, failure, retry_model
        )

    def _first_calls(self, choice: ChoiceState, cost: Cost, end: RequestEnd) -> list[CallEnded]:
        """Each call of the first reply counts once."""
        histories = [history for history in choice.histories if history.from_first_turn]
        calls = [self._call_ended(history, choice, cost, end) for history in histories]
        calls += [self._left_as_text(item, cost) for item in choice.first.observed]
        return [call for call in calls if call.tries[0].mode != "off"]

    def _later_calls(self, choice: ChoiceState, cost: Cost) -> list[CallEnded]:
        if not choice.retries and not choice.fallback:
            return []
        calls = []
        for history, source in later_calls(choice):
            call = replace(self._call_ended(history, choice, cost, RequestEnd.DELIVERED), source=source)
            if source == "fallback":
                call = replace(call, ending="delivered", instead=())
            if history.last.passes:
                call = replace(call, outcome=history.outcome_if_delivered)
            calls.append(call)
        return [call for call in calls if call.tries[0].mode != "off"]

    def _call_ended(self, history: CallHistory, choice: ChoiceState, cost: Cost, end: RequestEnd) -> CallEnded:
        outcome, ending = _outcome(history, end), ending_of(history, choice, end)
        has_stand_in = ending not in GONE_OUT and end is RequestEnd.DELIVERED
        return CallEnded(
            self._origin,
            tuple(history.tries),
            outcome,
            history.attempts,
            cost,
            _changed(history, outcome),
            ending=ending,
            told=choice.told,
            instead=_gone_out(choice) if has_stand_in else (),
        )

    def _left_as_text(self, item: CheckedCall, cost: Cost) -> CallEnded:
        if item.is_answer:
            return CallEnded(self._origin, (item,), item.verdict.outcome, 1, cost, ending="observed")
        return CallEnded(self._origin, (item,), item.verdict.outcome, 1, cost, ending="left-as-text")


def healing_ended(origin: Origin, healer: Healer) -> HealingEnded | None:
    if not healer.applied:
        return None
    return HealingEnded(origin, healer.applied, healer.was_taken, healer.is_from_memory)


def with_healing(ended: Ended, healing: HealingEnded | None) -> Ended:
    if healing is None:
        return ended
    calls = [replace(call, healed=healing.healings) for call in ended.calls]
    later = tuple(replace(call, healed=healing.healings) for call in ended.later_calls)
    return ended._replace(calls=calls, later_calls=later, healing=healing)


def _with_last_attempt(calls: list[CallEnded], last: AttemptEnded) -> list[CallEnded]:
    if not last.retry_model and not last.failure:
        return calls
    return [_ended_by(call, last) for call in calls]


def _ended_by(call: CallEnded, last: AttemptEnded) -> CallEnded:
    if call.outcome == "exhausted":
        return replace(call, retry_model=last.retry_model, upstream_failure=last.failure)
    if call.outcome in ("reprompted", "withdrawn"):
        return replace(call, retry_model=last.retry_model)
    return call


def _outcome(history: CallHistory, end: RequestEnd) -> Outcome:
    if not history.is_enforced:
        return history.tries[0].verdict.outcome
    if history.outcome is None or end is not RequestEnd.DELIVERED:
        return "exhausted"
    return history.outcome


def _changed(history: CallHistory, outcome: Outcome) -> tuple[str, ...]:
    if outcome != "reprompted":
        return ()
    return tuple(dict.fromkeys(changed.field for changed in history.changed))


def _gone_out(choice: ChoiceState) -> tuple[CheckedCall, ...]:
    if choice.fallback:
        return (choice.fallback,)
    return tuple(history.last for history in choice.going)


def _with_shares(calls: list[CallEnded], attempts: list[AttemptEnded]) -> list[CallEnded]:
    """The calls that were asked for again share what the re-prompts cost."""
    retried = sum(call.attempts > 1 for call in calls)
    if not retried:
        return calls
    retries = [attempt for attempt in attempts if attempt.is_retry]
    seconds = sum(retry.seconds for retry in retries) / retried
    tokens = round(sum(retry.tokens for retry in retries) / retried)
    cost = calls[0].cost._replace(retry_seconds=seconds, retry_tokens=tokens)
    return [replace(call, cost=cost) if call.attempts > 1 else call for call in calls]
