"""Which calls go out together."""

from dataclasses import replace

from proxy.dialects.neutral import Delivered, new_id
from proxy.session.calls import CallHistory


def ready_to_go(histories: list[CallHistory], named: list[CallHistory]) -> list[CallHistory]:
    """The latest word wins: the calls that the retry `named`, and the held ones whose partners are all corrected.

    Empty if the retry has failed.
    """
    if not all(history.last.passes for history in named):
        return []
    rejected = [history for history in histories if not history.last.passes]
    # To send a held call again does not correct the call that it waits for.
    if any(history.was_held and _waits(history, rejected) for history in named):
        return []
    blocked = {turn for history in rejected for turn in history.turns}
    return [history for history in histories if history in named or not history.turns & blocked]


def _waits(history: CallHistory, rejected: list[CallHistory]) -> bool:
    return any(other.turns & history.turns and not other.last.is_ruled_out for other in rejected)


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
