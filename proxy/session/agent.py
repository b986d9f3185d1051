"""Under the agent profile: an agent checks calls and feeds errors back itself, so it gets what it can answer."""

from dataclasses import replace

from proxy.repair.findings import Fault
from proxy.repair.garbled import SIGNS
from proxy.session.calls import CheckedCall
from proxy.session.context import RequestContext

# An agent would find nothing wrong with such a call, and run it.
_NOT_FOR_THE_AGENT = {"refused", "unconfirmed", "not-chosen", "no-calls", "comment"}
_NOT_FOR_THE_AGENT |= {"flattened-key", "nested-arguments", *SIGNS}


def for_agent(calls: list[CheckedCall], context: RequestContext) -> list[CheckedCall]:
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
    return fault.code not in _NOT_FOR_THE_AGENT
