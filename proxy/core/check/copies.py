"""Calls of one turn that repeat each other, or an id that is in use."""

from dataclasses import replace

from proxy.core.model.checked import CheckedCall
from proxy.core.model.context import Context
from proxy.core.model.findings import Fault, Repair
from proxy.core.model.ids import fresh_id
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.values import identity

_ONE_CALL = Fault("choice", "one-call")
_REPEATED_CALL = Repair("repeated-call", "choice")
_REPEATED_ID = Repair("repeated-id", "name")


def with_unused_ids(calls: list[CheckedCall], context: Context) -> list[CheckedCall]:
    """The same call under the same id is one call, which a server has sent twice. Any other gets an id of its own."""
    ids = {item.call.id for item in calls}
    past: set[str] = set()
    # Some servers number the calls of each reply anew, and an agent takes an old id for an old call.
    if context.is_for_agent and any(call_id.encode(errors="replace") in context.prompt.text for call_id in ids):
        past = {call.id for call in context.history.calls}
    taken = past | ids
    if not past and len(ids) == len(calls):
        return calls

    kept: list[CheckedCall] = []
    for item in calls:
        namesakes = [at for at, other in enumerate(kept) if other.call.id == item.call.id]
        original = next((at for at in namesakes if _is_copy(item, kept[at])), None)
        if item.mode != "enforce":
            kept.append(item)
        elif original is not None:
            kept[original] = kept[original].with_repair(_REPEATED_CALL)
        elif namesakes or item.call.id in past:
            call_id = fresh_id(item.call, taken)
            taken.add(call_id)
            kept.append(replace(item.with_repair(_REPEATED_ID), new_id=call_id))
        else:
            kept.append(item)
    return kept


def within_call_limit(calls: list[CheckedCall], context: Context) -> list[CheckedCall]:
    """Keeps a limit of one call, which servers ignore. Of different calls, only the model can choose one."""
    if len(calls) < 2 or context.prompt.allows_parallel_calls or not any(item.mode == "enforce" for item in calls):
        return calls
    first = calls[0]
    if all(_is_copy(item, first) for item in calls[1:]):
        return [first.with_repair(_REPEATED_CALL)]
    if context.leaves_faults_to_agent:
        return calls
    return [item.rejected_for(_ONE_CALL) for item in calls]


def _is_copy(item: CheckedCall, first: CheckedCall) -> bool:
    if (item.tool, item.name, item.passes) != (first.tool, first.name, first.passes):
        return False
    if item.call.opaque:
        return item.call.opaque_input == first.call.opaque_input
    texts = {item.verdict.arguments, first.verdict.arguments}
    if len(texts) == 1 or not item.passes:
        return len(texts) == 1
    try:
        return len({identity(read_json(text)[0]) for text in texts}) == 1
    except Unreadable:
        return False
