"""Adds up what one request cost, and turns that into its events."""

import time
from dataclasses import replace

from proxy.dialects.usage import total_tokens
from proxy.healing.healer import Healer
from proxy.session.attempt import Attempt
from proxy.session.call_history import histories_of
from proxy.session.calls import CheckedCall
from proxy.session.choice import ChoiceState
from proxy.session.endings import GONE_OUT, WITH_NO_REPLY, RequestEnd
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
        every_call = [call for choice in choices for call in self._calls_ended(choice, cost, end)]
        calls = [call for call in every_call if call.source == "first-reply"]
        if not calls:
            return Ended(ended_attempts, None, [])
        later = [call for call in every_call if call.source != "first-reply"]
        last = ended_attempts[-1]
        calls, later = _with_last_attempt(calls, last), _with_last_attempt(later, last)
        checks = ChecksEnded(self._origin, self.check_seconds, self.checks_began)
        return Ended(ended_attempts, checks, _with_shares(calls, ended_attempts), later_calls=tuple(later))

    def _attempt_ended(self, attempt: Attempt) -> AttemptEnded:
        tokens = total_tokens(attempt.reply.usage) if attempt.reply else 0
        failure = cause_of(attempt) if attempt.failure else None
        retry_model = None
        if attempt.is_retry and attempt.request.model != self._origin.model:
            retry_model = attempt.request.model
        return AttemptEnded(
            self._origin, attempt.is_retry, attempt.seconds, tokens, attempt.began, attempt.reply, failure, retry_model
        )

    def _calls_ended(self, choice: ChoiceState, cost: Cost, end: RequestEnd) -> list[CallEnded]:
        """Each call of the first reply, and the later ones that went out or were denied."""
        has_reached_the_app = end is RequestEnd.DELIVERED or (choice.decision and choice.decision.error)
        decision = choice.decision if has_reached_the_app else None
        gone_out: tuple[CheckedCall, ...] = ()
        if decision:
            gone_out = (decision.fallback,) if decision.fallback else tuple(decision.going)
        calls = []
        for history in histories_of(choice, decision):
            ending = WITH_NO_REPLY.get(end, history.ending)
            if history.source != "first-reply" and ending not in (*GONE_OUT, "denied"):
                continue
            call = CallEnded(
                self._origin,
                tuple(history.tries),
                history.outcome if history.is_enforced else history.tries[0].verdict.outcome,
                history.attempts,
                cost,
                tuple(dict.fromkeys(fault.field for fault in history.changed)),
                ending=ending,
                source=history.source,
                told=choice.told,
                instead=() if ending in GONE_OUT else gone_out,
            )
            calls.append(call)
        calls += [self._left_as_text(item, cost) for item in choice.first.observed]
        if decision and (item := decision.fallback):
            calls.append(CallEnded(self._origin, (item,), item.verdict.outcome, 1, cost, source="fallback"))
        return [call for call in calls if call.tries[0].mode != "off"]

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
