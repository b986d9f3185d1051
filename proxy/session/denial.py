"""What the app gets when a rule denies a call. The model is not asked again, so it can't bargain."""

from proxy.repair.feedback import describe
from proxy.session.calls import CheckedCall
from proxy.session.cap import with_fallback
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
    if finish in ("filtered", "failed"):
        return Decision(instead_of_calls(choice.first, finish, context), "denied")
    if decision := (yield from with_fallback(denied, "denied", choice)):
        return decision
    faults = [fault for item in denied for fault in item.verdict.faults if fault.denies]
    reasons = list(dict.fromkeys(describe(fault, context.feedback.language) for fault in faults))
    refusal = context.feedback.say("denied", " ".join(reasons[:_MAX_REASONS]))
    return Decision(instead_of_calls(choice.first, "stop", context, refusal), "denied")
