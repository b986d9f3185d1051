"""Under the agent profile: an agent checks calls and feeds errors back itself, so it gets what it can answer."""

from dataclasses import replace

from proxy.core.check.garbled import SIGNS
from proxy.core.model.checked import Checked, CheckedCall
from proxy.core.model.context import Context

# An agent would find nothing wrong with such a call, and run it.
_NOT_FOR_THE_AGENT = {"refused", "unconfirmed", "not-chosen", "no-calls", "comment"}
_NOT_FOR_THE_AGENT |= {"flattened-key", "nested-arguments", "one-input", *SIGNS}


def for_agent(item: Checked, context: Context) -> Checked:
    if not isinstance(item, CheckedCall) or item.passes:
        return item
    # A registered tool's calls are enforced whoever asks, so that no header escapes a policy.
    if (item.spec and item.spec.tool) or item.call.fault or not item.call.name or item.is_cut_at_once:
        return item

    settings = context.settings
    for fault in item.verdict.faults:
        if fault.code == "unknown-tool":
            can_answer = settings.unknown_tools == "pass"
        elif "arguments" in context.loosened:
            # An agent may count on the server to keep a schema that the server never got.
            can_answer = False
        elif fault.code == "extra":
            can_answer = settings.unknown_keys != "reprompt"
        elif fault.kind == "truncated":
            # Markup that the limit cut would reach the agent as a call that looks whole.
            can_answer = not item.call.leaked
        else:
            can_answer = fault.code not in _NOT_FOR_THE_AGENT
        if not can_answer:
            return item
    return replace(item, is_left_to_agent=True)
