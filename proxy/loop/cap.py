"""What the app gets when no more may be asked."""

from proxy.dialects.neutral import Delivered, FinalChoice, new_id
from proxy.errors import ProxyError
from proxy.executor import QUICK_SECONDS
from proxy.loop.negotiation import Negotiation
from proxy.loop.rulebook import Rulebook
from proxy.repair.check import check
from proxy.repair.excerpts import excerpt
from proxy.repair.feedback import describe, path_of
from proxy.repair.findings import Call
from tool_registry.budget import Budget, OverBudget
from tool_registry.tool import Fallback, OnExhausted
from tool_registry.values import dump

_STRICTEST_FIRST: tuple[OnExhausted, ...] = ("error", "message", "auto", "passthrough")


def ending_at_cap(negotiation: Negotiation) -> FinalChoice:
    """Raises ProxyError where the ending is an error."""
    rules, text, latest = negotiation.rules, negotiation.first.text, negotiation.latest
    policies = [slot.last.spec.policy if slot.last.spec else None for slot in negotiation.rejected]
    wanted = {(policy and policy.on_exhausted) or rules.settings.on_exhausted for policy in policies}
    choice = next(choice for choice in _STRICTEST_FIRST if choice in wanted)
    if latest.turn.finish == "filtered":
        return FinalChoice(text, [], "filtered")
    if latest.hit_limit and (negotiation.cuts > 1 or choice != "error"):
        return FinalChoice(text, [], "limit")
    if choice == "passthrough" and all(slot.last.call.name for slot in negotiation.rejected):
        return FinalChoice(text, negotiation.calls_of(negotiation.slots), "calls")
    if choice == "auto":
        for policy in policies:
            if policy and policy.fallback and (call := _fallback_call(policy.fallback, rules)):
                return FinalChoice(text, [Delivered(call)], "calls")
    if choice == "error" or (choice == "auto" and rules.tool_choice == "forced"):
        raise _invalid_call(negotiation)
    return FinalChoice(text, [], "stop", addition=rules.settings.exhausted_message or rules.feedback.say("exhausted"))


def _fallback_call(fallback: Fallback, rules: Rulebook) -> Call | None:
    offer = rules.offers.by_name.get(("", fallback.name))
    if offer is None or offer.schema is None:
        return None
    try:
        with Budget(5 * QUICK_SECONDS):
            verdict = check(dump(fallback.arguments), rules.spec(offer))
    except (OverBudget, RecursionError):
        return None
    return None if verdict.faults else Call(offer.name, verdict.arguments, new_id())


def _invalid_call(negotiation: Negotiation) -> ProxyError:
    faults = [
        {"tool": excerpt(tool, 64), "path": path_of(fault), "kind": fault.kind, "message": describe(fault)}
        for tool, fault in negotiation.faults[:50]
    ]
    summary = "; ".join(": ".join(filter(None, (f["tool"], f["path"], f["message"]))) for f in faults[:3])
    retries = f"{negotiation.retries} re-prompt" + "s" * (negotiation.retries != 1)
    return ProxyError(422, "tool_call_invalid", f"model: {summary} (after {retries})", final=True, faults=faults)
