"""What the app gets when no more may be asked."""

from proxy.dialects.neutral import FinalChoice, new_id
from proxy.errors import ProxyError
from proxy.repair.excerpts import excerpt
from proxy.repair.feedback import fault_as_json
from proxy.repair.findings import Call
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.choice import ChoiceState
from proxy.session.commands import Steps
from proxy.session.context import RequestContext
from proxy.session.decisions import Cause, Decision, instead_of_calls, with_calls
from proxy.session.gate import may_pass
from proxy.session.history_checks import in_conversation
from proxy.session.verdicts import check_calls
from tool_registry.spelling import fold_tool_name
from tool_registry.tool import ENDINGS_STRICTEST_FIRST
from tool_registry.values import dump

_MAX_LISTED_FAULTS = 50


def decide_at_cap(choice: ChoiceState) -> Steps[Decision]:
    """Raises ProxyError where the app gets an error."""
    context, first, latest, rejected = choice.context, choice.first, choice.latest, choice.current.rejected
    ending = min((context.on_exhausted(item.spec) for item in rejected), key=ENDINGS_STRICTEST_FIRST.index)

    # The app's own parser knows nothing of a registered schema.
    breaks_a_registration = (
        ending != "passthrough" and not latest.hit_limit and any(item.spec and item.spec.tool for item in rejected)
    )
    if latest.answer and (breaks_a_registration or not may_pass(latest.answer, context)):
        raise _invalid_call(rejected, choice.retries)
    # As the model gave it, so that the app's own error handling runs as it would with no proxy.
    if latest.answer and (ending != "error" or latest.hit_limit):
        return with_calls(latest, first, "cap", context)
    if latest.turn.finish in ("filtered", "failed"):
        return Decision(instead_of_calls(first, latest.turn.finish, context), "cap")
    if latest.hit_limit and (choice.was_cut_twice or ending != "error"):
        return Decision(instead_of_calls(first, "limit", context), "cap")

    if ending == "passthrough" and _may_pass_through(choice.current, context):
        return with_calls(choice.current, first, "cap", context)
    if ending == "passthrough" and context.is_for_agent and all(may_pass(item, context) for item in rejected):
        # An agent takes an apology for the end of its task. After a server's error it tries again.
        if not first.turn.text.strip() or first.turn.calls or any(item.stands_for_reply for item in rejected):
            raise ProxyError(502, "upstream_error", "upstream: the server could not read the model's call")
        return Decision(FinalChoice(first.turn.text, [], "stop"), "cap")
    if ending == "auto" and (decision := (yield from with_fallback(rejected, "cap", choice))):
        return decision

    # An app that asked for JSON can make nothing of an apology.
    if ending == "error" or (ending == "auto" and context.forces_a_call) or context.answer_form:
        raise _invalid_call(rejected, choice.retries)
    cause = "misconfigured" if any(item.has_conflict for item in rejected) else "exhausted"
    apology = context.settings.exhausted_message or context.feedback.say(cause)
    return Decision(instead_of_calls(first, "stop", context, apology), "cap")


def _may_pass_through(turn: CheckedTurn, context: RequestContext) -> bool:
    """Not if a call in it is one that the app could not tell to be wrong."""
    if turn.is_doubted or turn.answer or (len(turn.calls) > 1 and not context.request.allows_parallel_calls):
        return False
    for item in turn.rejected:
        if not item.call.name or item.is_ruled_out or item.is_cut_at_once:
            return False
        # To an agent, damaged markup and a provider's error would be calls that no model made.
        if context.is_for_agent and item.call.fault:
            return False
        if not may_pass(item, context):
            return False
        if any(fault.kind == "changed" for fault in item.verdict.faults):
            return False
    return True


def with_fallback(rejected: list[CheckedCall], cause: Cause, choice: ChoiceState) -> Steps[Decision | None]:
    """The first fallback that the request offers, that is valid, and that is not to a tool that was denied."""
    context = choice.context
    denied = {fold_tool_name(item.name) for item in rejected if item.verdict.outcome == "denied"}
    for fallback in filter(None, (item.policy.fallback for item in rejected)):
        if ("", fallback.name) not in context.offered.by_name or fold_tool_name(fallback.name) in denied:
            continue
        call = Call(fallback.name, dump(fallback.arguments), new_id())
        checked = yield from check_calls([call], context, is_retry=True)
        (item,) = yield from in_conversation(checked, context)
        if item.spec and not item.verdict.faults:
            final = instead_of_calls(choice.first, "calls", context)
            final.calls = [item.as_delivered()]
            return Decision(final, cause, fallback=item)
    return None


def listed_faults(calls: list[CheckedCall]) -> list[dict[str, str]]:
    faults = []
    for item in calls:
        faults += [{"tool": excerpt(item.name, 64), **fault_as_json(fault)} for fault in item.verdict.faults]
    return faults[:_MAX_LISTED_FAULTS]


def _invalid_call(rejected: list[CheckedCall], retries: int) -> ProxyError:
    faults = listed_faults(rejected)
    summary = "; ".join(": ".join(filter(None, (f["tool"], f["path"], f["message"]))) for f in faults[:3])
    after = "1 re-prompt" if retries == 1 else f"{retries} re-prompts"
    whose = "toolmend: schema_conflict" if any(item.has_conflict for item in rejected) else "model"
    message = f"{whose}: {summary} (after {after})"
    return ProxyError(422, "tool_call_invalid", message, final=True, faults=faults)
