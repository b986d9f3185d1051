"""What the app gets when a rule denies a call. The model is not asked again, so it can't bargain."""

from proxy.dialects.neutral import Delivered, FinalChoice
from proxy.repair.feedback import describe
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall
from proxy.session.cap import fallback_call
from proxy.session.choice import ChoiceState
from proxy.session.commands import Steps

_MAX_REASONS = 5


def is_denied(choice: ChoiceState) -> bool:
    return any(_is_denied(item, choice) for item in _standing_calls(choice))


def deny(choice: ChoiceState) -> Steps[None]:
    """The calls that came with a denied one don't go out either."""
    denied = [item for item in _standing_calls(choice) if _is_denied(item, choice)]
    known = [history.last for history in choice.histories]
    choice.histories += [CallHistory([item], {len(choice.turns) - 1}) for item in denied if item not in known]
    choice.end((yield from _final(choice, denied)), "withdrawn")
    for history in choice.histories:
        if history.last in denied:
            history.outcome = "denied"


def _standing_calls(choice: ChoiceState) -> list[CheckedCall]:
    unpaired = choice.latest.calls if choice.latest.is_ambiguous else []
    return [history.last for history in choice.histories] + unpaired


def _is_denied(item: CheckedCall, choice: ChoiceState) -> bool:
    # Markup beside prose may be a mere quotation.
    is_meant = not any(fault.code == "unconfirmed" for fault in item.verdict.faults)
    is_enforced = not item.passes and choice.context.mode_of(item.tool) == "enforce"
    return item.verdict.outcome == "denied" and is_meant and is_enforced


def _final(choice: ChoiceState, denied: list[CheckedCall]) -> Steps[FinalChoice]:
    text, finish, feedback = choice.first.text, choice.latest.turn.finish, choice.context.feedback
    if finish in ("filtered", "failed"):
        return FinalChoice(text, [], finish)
    if fallback := (yield from fallback_call(denied, choice)):
        return FinalChoice(text, [Delivered(fallback)], "calls")
    faults = [fault for item in denied for fault in item.verdict.faults if fault.denies]
    reasons = list(dict.fromkeys(describe(fault, feedback.language) for fault in faults))
    return FinalChoice(text, [], "stop", addition=feedback.say("denied", " ".join(reasons[:_MAX_REASONS])))
