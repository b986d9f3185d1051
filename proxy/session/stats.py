"""Adds up what one request cost, and turns that into its events."""

import time
from dataclasses import replace

from proxy.dialects.usage import total_tokens
from proxy.healing.healer import Healer
from proxy.repair.findings import Outcome
from proxy.session.attempt import Attempt
from proxy.session.calls import CallHistory
from proxy.session.choice import ChoiceState
from proxy.session.events import AttemptEnded, CallEnded, ChecksEnded, Cost, Ended, HealingEnded, Origin
from proxy.session.failures import cause_of


class RequestStats:
    def __init__(self, origin: Origin) -> None:
        self.check_seconds = 0.0
        self.checks_began = 0.0
        self._origin = origin
        self._began = time.perf_counter()

    def ended(self, attempts: list[Attempt], choices: list[ChoiceState], *, delivered: bool) -> Ended:
        ended_attempts = list(map(self._attempt_ended, attempts))
        histories = [history for choice in choices for history in _counted_calls(choice)]
        if not histories:
            return Ended(ended_attempts, None, [])
        cost = Cost(time.perf_counter() - self._began, sum(attempt.tokens for attempt in ended_attempts))
        retried = sum(history.attempts > 1 for history in histories)
        calls = []
        for history in histories:
            own_cost = _with_share(cost, ended_attempts, retried) if history.attempts > 1 else cost
            outcome = _outcome(history, delivered=delivered)
            calls.append(
                CallEnded(
                    self._origin, tuple(history.tries), outcome, history.attempts, own_cost, _changed(history, outcome)
                )
            )
        last = ended_attempts[-1]
        if last.retry_model or last.failure:
            calls = [_with_last_attempt(call, last) for call in calls]
        return Ended(ended_attempts, ChecksEnded(self._origin, self.check_seconds, self.checks_began), calls)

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


def healing_ended(origin: Origin, healer: Healer) -> HealingEnded | None:
    if not healer.applied:
        return None
    return HealingEnded(origin, healer.applied, healer.was_taken, healer.is_from_memory)


def with_healing(ended: Ended, healing: HealingEnded | None) -> Ended:
    if healing is None:
        return ended
    return ended._replace(calls=[replace(call, healed=healing.healings) for call in ended.calls], healing=healing)


def _with_last_attempt(call: CallEnded, last: AttemptEnded) -> CallEnded:
    if call.outcome == "exhausted":
        return replace(call, retry_model=last.retry_model, upstream_failure=last.failure)
    if call.outcome in ("reprompted", "withdrawn"):
        return replace(call, retry_model=last.retry_model)
    return call


def _counted_calls(choice: ChoiceState) -> list[CallHistory]:
    """Each call of the first reply counts once. So does a later one that is denied."""
    histories = [history for history in choice.histories if history.from_first_turn or history.outcome == "denied"]
    histories += [CallHistory([item], {0}) for item in choice.first.observed]
    return [history for history in histories if history.tries[0].mode != "off"]


def _outcome(history: CallHistory, *, delivered: bool) -> Outcome:
    if history.last.mode != "enforce":
        return history.last.verdict.outcome
    if history.outcome is None or not delivered:
        return "exhausted"
    return history.outcome


def _changed(history: CallHistory, outcome: Outcome) -> tuple[str, ...]:
    if outcome != "reprompted":
        return ()
    return tuple(dict.fromkeys(changed.field for changed in history.changed))


def _with_share(cost: Cost, attempts: list[AttemptEnded], shares: int) -> Cost:
    retries = [attempt for attempt in attempts if attempt.is_retry]
    seconds = sum(retry.seconds for retry in retries) / shares
    tokens = round(sum(retry.tokens for retry in retries) / shares)
    return cost._replace(retry_seconds=seconds, retry_tokens=tokens)
