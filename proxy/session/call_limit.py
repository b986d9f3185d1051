"""Keeps a request's limit of one call for each reply, which servers ignore."""

from dataclasses import replace

from proxy.repair.findings import Fault, Repair
from proxy.repair.lenient import Unreadable, read_json
from proxy.session.calls import CheckedCall
from proxy.session.context import RequestContext
from tool_registry.values import identity

ONE_CALL = Fault("choice", "one-call")
REPEATED_CALL = Repair("repeated-call", "choice")


def within_call_limit(calls: list[CheckedCall], context: RequestContext) -> list[CheckedCall]:
    """Copies become one call. Different calls are all rejected, since only the model can choose among them."""
    if len(calls) < 2 or context.request.allows_parallel_calls or not any(item.mode == "enforce" for item in calls):
        return calls
    first = calls[0]
    if all(is_copy(item, first) for item in calls[1:]):
        return [first.with_repair(REPEATED_CALL)]
    if context.leaves_faults_to_agent:
        return calls
    # The limit is on the whole reply, so it holds for a tool in shadow mode too.
    return [replace(item.with_fault(ONE_CALL), mode="enforce") for item in calls]


def is_copy(item: CheckedCall, first: CheckedCall) -> bool:
    if not item.has_tool_of(first) or item.passes != first.passes:
        return False
    if item.call.opaque:
        return item.opaque_input == first.opaque_input
    texts = {item.verdict.arguments, first.verdict.arguments}
    if len(texts) == 1 or not item.passes:
        return len(texts) == 1
    try:
        return len({identity(read_json(text)[0]) for text in texts}) == 1
    except Unreadable:
        return False
