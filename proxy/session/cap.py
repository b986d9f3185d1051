"""What the app gets when no more may be asked."""

from proxy.dialects.neutral import Delivered, FinalChoice, new_id
from proxy.errors import ProxyError
from proxy.repair.excerpts import excerpt
from proxy.repair.feedback import fault_as_json
from proxy.repair.findings import Call
from proxy.session.answers import final_with_answer
from proxy.session.batch import calls_of
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall
from proxy.session.choice import ChoiceState
from proxy.session.commands import Steps
from proxy.session.context import RequestContext
from proxy.session.history_checks import in_conversation
from proxy.session.verdicts import check_calls
from tool_registry.spelling import fold_tool_name
from tool_registry.tool import ENDINGS_STRICTEST_FIRST, OnExhausted
from tool_registry.values import dump

_MAX_LISTED_FAULTS = 50


def final_at_cap(choice: ChoiceState) -> Steps[FinalChoice]:
    """Raises ProxyError where the app gets an error."""
    ending = _wanted_ending(choice)
    final = _last_answer(choice, ending) or _stopped_by_upstream(choice, ending)
    if final is None and ending == "passthrough":
        final = _passed_through(choice)
    if final is None and ending == "auto":
        final = yield from _with_fallback(choice)
    return final or _with_no_call(choice, ending)


def _passed_through(choice: ChoiceState) -> FinalChoice | None:
    going = _latest_calls(choice)
    if going and _may_pass_through(going, choice.context):
        choice.going = going
        return FinalChoice(choice.first.text, calls_of(going), "calls")
    return _as_with_no_proxy(choice) if choice.context.is_for_agent else None


def _with_fallback(choice: ChoiceState) -> Steps[FinalChoice | None]:
    fallback = yield from fallback_call([history.last for history in choice.rejected], choice)
    return FinalChoice(choice.first.text, [Delivered(fallback)], "calls") if fallback else None


def _with_no_call(choice: ChoiceState, ending: OnExhausted) -> FinalChoice:
    context = choice.context
    # An app that asked for JSON can make nothing of an apology.
    if ending == "error" or (ending == "auto" and context.forces_a_call) or context.answer_form:
        raise _invalid_call(choice)
    rejected = [history.last for history in choice.rejected]
    return FinalChoice(choice.first.text, [], "stop", addition=_apology(rejected, context))


def _apology(rejected: list[CheckedCall], context: RequestContext) -> str:
    cause = "misconfigured" if any(item.has_conflict for item in rejected) else "exhausted"
    return context.settings.exhausted_message or context.feedback.say(cause)


def _wanted_ending(choice: ChoiceState) -> OnExhausted:
    wanted = [choice.context.on_exhausted(history.last.spec) for history in choice.rejected]
    return min(wanted, key=ENDINGS_STRICTEST_FIRST.index)


def _last_answer(choice: ChoiceState, ending: OnExhausted) -> FinalChoice | None:
    """As the model gave it, so that the app's own error handling runs as it would with no proxy."""
    latest = choice.latest
    if latest.answer is None or (ending == "error" and not latest.hit_limit):
        return None
    choice.going = [history for history in choice.histories if history.last is latest.answer]
    return final_with_answer(latest.turn.text, choice.first, latest.turn.finish)


def _stopped_by_upstream(choice: ChoiceState, ending: OnExhausted) -> FinalChoice | None:
    finish = choice.latest.turn.finish
    if finish in ("filtered", "failed"):
        return FinalChoice(choice.first.text, [], finish)
    if choice.latest.hit_limit and (choice.was_cut_twice or ending != "error"):
        return FinalChoice(choice.first.text, [], "limit")
    return None


def _latest_calls(choice: ChoiceState) -> list[CallHistory]:
    """The first turn's calls as they now stand, unless the model has changed course."""
    named = choice.in_latest_turn
    if all(history.from_first_turn for history in named):
        return choice.in_first_turn
    return named


def _may_pass_through(going: list[CallHistory], context: RequestContext) -> bool:
    """Not if a call among them is one that the app could not tell to be wrong."""
    if len(going) > 1 and not context.request.allows_parallel_calls:
        return False
    rejected = [history.last for history in going if not history.last.passes]
    # To an agent, damaged markup and a provider's error would be calls that no model made.
    if context.is_for_agent and any(item.call.fault for item in rejected):
        return False
    return all(map(_is_plainly_bad, rejected))


def _is_plainly_bad(item: CheckedCall) -> bool:
    faults = item.verdict.faults
    if not item.call.name or item.is_ruled_out or item.is_cut_at_once:
        return False
    # A rule that denies may not have been able to read it, though the app can.
    if any(condition.denies for condition in item.conditions):
        return False
    if any(fault.code in ("unconfirmed", "must-stay", "must-stay-out") for fault in faults):
        return False
    return any(fault.kind != "changed" for fault in faults)


def _as_with_no_proxy(choice: ChoiceState) -> FinalChoice:
    """An agent takes an apology for the end of its task. After a server's error it tries again."""
    if not choice.first.turn.text.strip() or any(history.last.stands_for_reply for history in choice.rejected):
        raise ProxyError(502, "upstream_error", "upstream: the server could not read the model's call")
    return FinalChoice(choice.first.turn.text, [], "stop")


def fallback_call(rejected: list[CheckedCall], choice: ChoiceState) -> Steps[Call | None]:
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
            choice.fallback = item
            return item.as_delivered()
    return None


def _invalid_call(choice: ChoiceState) -> ProxyError:
    faults = [{"tool": excerpt(tool, 64), **fault_as_json(fault)} for tool, fault in choice.faults[:_MAX_LISTED_FAULTS]]
    summary = "; ".join(": ".join(filter(None, (f["tool"], f["path"], f["message"]))) for f in faults[:3])
    retries = "1 re-prompt" if choice.retries == 1 else f"{choice.retries} re-prompts"
    whose = "toolmend: schema_conflict" if any(history.last.has_conflict for history in choice.rejected) else "model"
    return ProxyError(422, "tool_call_invalid", f"{whose}: {summary} (after {retries})", final=True, faults=faults)
