"""What the app gets when a rule denies a call. The model is not asked again, so it can't bargain."""

from proxy.dialects.neutral import FinalChoice
from proxy.errors import ProxyError
from proxy.repair.excerpts import excerpt
from proxy.session.calls import CheckedCall
from proxy.session.cap import listed_faults, with_fallback
from proxy.session.choice import ChoiceState
from proxy.session.commands import Steps
from proxy.session.decisions import Decision, instead_of_calls

_MAX_REASONS = 5


def denied_calls(choice: ChoiceState) -> list[CheckedCall]:
    # Markup that is doubted may be a mere quotation.
    rejected = [] if choice.current.is_doubted else choice.current.rejected
    denied = [item for item in rejected if item.verdict.outcome == "denied"]
    return [item for item in denied if choice.context.mode_of(item.tool) == "enforce"]


def decide_on_denial(denied: list[CheckedCall], choice: ChoiceState) -> Steps[Decision]:
    """The calls that came with a denied one don't go out either."""
    context, finish = choice.context, choice.latest.turn.finish
    was_broken_off = finish in ("filtered", "failed")
    if not was_broken_off and (decision := (yield from with_fallback(denied, "denied", choice))):
        return decision
    messages = [excerpt(fault.detail, 2000) for item in denied for fault in item.verdict.faults if fault.denies]
    reasons = " ".join(list(dict.fromkeys(messages))[:_MAX_REASONS])
    if context.expects_typed_output:
        error = ProxyError(422, "tool_call_denied", f"policy: {reasons}", final=True, faults=listed_faults(denied))
        return Decision(FinalChoice("", [], finish), "denied", error=error)
    if was_broken_off:
        return Decision(instead_of_calls(choice.first, finish, context), "denied")
    return Decision(instead_of_calls(choice.first, "stop", context, context.feedback.say("denied", reasons)), "denied")
