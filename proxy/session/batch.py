"""Which calls go out together."""

from dataclasses import replace

from proxy.dialects.call_ids import fresh_id
from proxy.dialects.neutral import Delivered
from proxy.session.call_history import CallHistory


def ready_to_go(histories: list[CallHistory], named: list[CallHistory]) -> list[CallHistory]:
    """The latest word wins: the calls that the retry `named`, and the held ones whose partners are all corrected.

    Empty if the retry has failed.
    """
    if not all(history.last.passes for history in named):
        return []
    rejected = [history for history in histories if not history.last.passes]
    awaited = _kept_back(histories, named, [history for history in rejected if _is_awaited(history, named)])
    if any(_must_wait(history, awaited) for history in named):
        return []
    kept_back = _kept_back(histories, named, rejected)
    return [history for history in histories if history not in kept_back]


def _is_awaited(rejected: CallHistory, named: list[CallHistory]) -> bool:
    # The model can't correct a call that the request rules out.
    if rejected.last.is_ruled_out:
        return False
    # A held call that is sent again alone may be the very look-up that a rule asks for.
    needs_a_step = any(fault.is_about_history for fault in rejected.last.verdict.faults)
    return not (needs_a_step and all(history.was_held for history in named))


def _kept_back(histories: list[CallHistory], named: list[CallHistory], rejected: list[CallHistory]) -> set[CallHistory]:
    """The rejected calls, and the held ones that came in a reply with any call that is kept back."""
    kept_back = set(rejected)
    while True:
        turns = {turn for history in kept_back for turn in history.turns}
        partners = {history for history in histories if history not in named and history.turns & turns}
        if partners <= kept_back:
            return kept_back
        kept_back |= partners


def _must_wait(history: CallHistory, kept_back: set[CallHistory]) -> bool:
    """A held call waits for every partner. A correction waits for one that the model was told it need not send."""
    partners = [other for other in kept_back if other.turns & history.turns]
    return any(history.was_held or other.last.passes for other in partners)


def calls_of(histories: list[CallHistory]) -> list[Delivered]:
    calls = []
    ids: set[str] = set()
    for history in histories:
        call = history.last.as_delivered()
        # Servers that number their calls start again with each attempt.
        if call.id in ids:
            call = replace(call, id=fresh_id(call, ids))
        ids.add(call.id)
        calls.append(Delivered(call, history.tries[0].call if history.from_first_turn else None))
    return calls
