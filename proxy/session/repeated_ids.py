"""Calls that come under an id that is already in use."""

from dataclasses import replace

from proxy.dialects.call_ids import fresh_id
from proxy.repair.findings import Repair
from proxy.session.call_limit import REPEATED_CALL, is_copy
from proxy.session.calls import CheckedCall
from proxy.session.context import RequestContext


def with_unused_ids(calls: list[CheckedCall], context: RequestContext) -> list[CheckedCall]:
    """The same call under the same id is one call, which a server has sent twice. Any other gets an id of its own."""
    past: set[str] = set()
    # Some servers number the calls of each reply anew, and an agent takes an old id for an old call.
    if context.is_for_agent and any(
        item.call.id.encode(errors="replace") in context.request.original for item in calls
    ):
        past = {call.id for call in context.history.calls}
    taken = past | {item.call.id for item in calls}
    if not past and len(taken) == len(calls):
        return calls

    kept: list[CheckedCall] = []
    for item in calls:
        namesakes = [at for at, other in enumerate(kept) if other.call.id == item.call.id]
        original = next((at for at in namesakes if is_copy(item, kept[at])), None)
        if item.mode != "enforce":
            kept.append(item)
        elif original is not None:
            kept[original] = kept[original].with_repair(REPEATED_CALL)
        elif namesakes or item.call.id in past:
            call_id = fresh_id(item.call, taken)
            taken.add(call_id)
            kept.append(replace(item.with_repair(Repair("repeated-id", "name")), new_id=call_id))
        else:
            kept.append(item)
    return kept
