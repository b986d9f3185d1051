"""Under the agent profile: an agent checks calls and feeds errors back itself, so it gets what it can answer."""

from dataclasses import replace

from proxy.dialects.call_ids import fresh_id
from proxy.repair.findings import Fault, Repair
from proxy.session.calls import CheckedCall
from proxy.session.context import RequestContext


def for_agent(calls: list[CheckedCall], context: RequestContext) -> list[CheckedCall]:
    calls = _with_unused_ids(calls, context)
    if not context.leaves_faults_to_agent:
        return calls
    return [replace(item, is_left_to_agent=True) if agent_can_answer(item, context) else item for item in calls]


def agent_can_answer(item: CheckedCall, context: RequestContext) -> bool:
    """A registered tool's calls are enforced whoever asks, so that no header escapes a policy."""
    if item.passes or item.is_registered or item.call.fault or not item.call.name or item.is_cut_at_once:
        return False
    return all(_is_visible(fault, item, context) for fault in item.verdict.faults)


def _is_visible(fault: Fault, item: CheckedCall, context: RequestContext) -> bool:
    settings = context.settings
    if fault.code == "unknown-tool":
        return settings.unknown_tools == "pass"
    if fault.code == "extra":
        return settings.unknown_keys != "reprompt"
    # Markup that the limit cut would reach the agent as a call that looks whole.
    if fault.kind == "truncated":
        return not item.call.leaked
    return fault.code not in ("refused", "unconfirmed", "not-chosen", "no-calls")


def _with_unused_ids(calls: list[CheckedCall], context: RequestContext) -> list[CheckedCall]:
    """Some servers number the calls of each reply anew, and an agent takes an old id for an old call."""
    body = context.request.original
    if not any(item.call.id.encode(errors="replace") in body for item in calls):
        return calls
    past = {call.id for call in context.history.calls}
    taken = past | {item.call.id for item in calls}
    renamed = []
    for item in calls:
        if item.call.id in past and item.mode == "enforce":
            call_id = fresh_id(item.call, taken)
            taken.add(call_id)
            item = replace(item.with_repair(Repair("repeated-id", "name")), new_id=call_id)
        renamed.append(item)
    return renamed
