"""The only place that ends a choice."""

from dataclasses import replace

from proxy.core.check.replies import check_fallback
from proxy.core.decide.claims import claim_of, note_clearance
from proxy.core.decide.decisions import AskAgain, Clear, Decision, Deliver, Deny, Final, GiveUp, Hold
from proxy.core.decide.replies import in_text, instead_of_calls, with_calls
from proxy.core.feedback.messages import (
    approvals_as_json,
    denial_of,
    fault_as_json,
    notice_of_hold,
    reasons_to_deny,
    reasons_to_hold,
)
from proxy.core.feedback.reprompt import write_reprompt
from proxy.core.feedback.wording import sentence
from proxy.core.model.checked import Checked, CheckedCall, CheckedTurn
from proxy.core.model.choice import Choice
from proxy.core.model.claims import Clearance
from proxy.core.model.context import Context
from proxy.core.model.excerpts import excerpt
from proxy.core.model.reply import Call, FinalChoice, new_id
from proxy.core.policy.gate import is_cleared, may_pass, through_gate
from proxy.errors import ProxyError
from tool_registry.policy import ENDINGS_STRICTEST_FIRST
from tool_registry.spelling import fold_tool_name
from tool_registry.values import dump

_MAX_LISTED_FAULTS = 50


def decide(choice: Choice, context: Context, retries: int = 0, may_ask: bool = True) -> Decision:
    """`retries` are the re-prompts that the request has had, for any of its choices."""
    decision = _decide(choice, context, retries, may_ask)
    if not isinstance(decision, Final) or not context.registered:
        return decision
    if claim := claim_of(decision.delivered, context):
        return Clear(claim, decision)
    return _gated(decision, context)


def conclude(choice: Choice, context: Context, asked: Clear, clearance: Clearance) -> Final:
    going = asked.if_granted.delivered
    note_clearance(going, asked.claim, clearance)
    enforced = [item for item in going if item.mode == "enforce"]
    if denied := [item for item in enforced if item.verdict.outcome == "denied"]:
        return _gated(_deny(denied, choice, context), context)
    if held := [item for item in enforced if item.verdict.awaited]:
        return _gated(_hold(held, choice, context), context)
    return _gated(asked.if_granted, context)


def _gated(decision: Final, context: Context) -> Final:
    if context.guarded_tools and isinstance(decision.reply, FinalChoice):
        going = [decision.fallback] if decision.fallback else decision.delivered
        try:
            decision.reply = through_gate(decision.reply, going, context)
        except ProxyError as refusal:
            return GiveUp(refusal.with_traceback(None), "cap")
    return decision


def _decide(choice: Choice, context: Context, retries: int, may_ask: bool) -> Decision:
    current, latest = choice.current, choice.latest
    rejected = current.rejected
    if not rejected:
        return Deliver(with_calls(current, choice.first, context), "change-of-course", current.items)

    if not choice.ends_in_text:
        # Markup that is doubted may be a mere quotation.
        denied = [item for item in rejected if item.verdict.outcome == "denied" and item.terms.mode == "enforce"]
        if denied and not current.doubt:
            return _deny(denied, choice, context)

        is_hopeless = any(item.has_conflict for item in rejected) or _was_cut_twice(choice)
        is_cut_answer = latest.answer and latest.hit_limit
        may_be_repeated = latest.turn.repeatable and latest.turn.finish != "filtered"
        # A retry that only announces its correction is still under the cap of the calls that it owes.
        capped = [item for turn in choice.turns for item in turn.rejected] if latest.stops_short else rejected
        limits = [item.policy.max_retries for item in capped]
        left = min(context.settings.max_retries if limit is None else limit for limit in limits) - retries
        if may_ask and may_be_repeated and left > 0 and not (is_hopeless or is_cut_answer):
            return AskAgain(write_reprompt(choice, context), is_last=left == 1)

    if choice.text_reply:
        kept = choice.turns.index(choice.text_reply) + 1
        discarded = [later.turn for later in choice.turns[kept:]]
        return Deliver(in_text(choice.turns[:kept], context), "words", discarded=discarded)
    return _give_up(choice, context, retries)


def _deny(denied: list[Checked], choice: Choice, context: Context) -> Deny:
    """The calls that came with a denied one don't go out either."""
    finish = choice.latest.turn.finish
    was_broken_off = finish in ("filtered", "failed")
    if not was_broken_off and (fallback := _fallback(denied, context)):
        return Deny(_with_fallback(fallback, choice, context), "denied", fallback=fallback)

    language = context.settings.language
    # Such an app would fail to parse an apology.
    if context.forces_a_call or context.prompt.wants_json:
        message = f"policy: {reasons_to_deny(denied, language) or 'a rule denies the call'}"
        return Deny(ProxyError(422, "tool_call_denied", message, final=True, faults=_listed(denied)), "denied")
    if was_broken_off:
        return Deny(instead_of_calls(choice.first, finish, context), "denied")
    return Deny(instead_of_calls(choice.first, "stop", context, denial_of(denied, language)), "denied")


def _hold(held: list[Checked], choice: Choice, context: Context) -> Hold:
    """The calls that came with it wait too."""
    language = context.settings.language
    if context.forces_a_call or context.prompt.wants_json:
        message = f"policy: the call awaits approval. {reasons_to_hold(held, language)}".rstrip()
        return Hold(ProxyError(422, "tool_call_held", message, final=True, approvals=approvals_as_json(held)), "held")
    return Hold(instead_of_calls(choice.first, "stop", context, notice_of_hold(held, language)), "held")


def _give_up(choice: Choice, context: Context, retries: int) -> GiveUp:
    """The first case that fits says what the app gets."""
    first, current, latest = choice.first, choice.current, choice.latest
    rejected = current.rejected
    wanted = min((context.on_exhausted(item.spec) for item in rejected), key=ENDINGS_STRICTEST_FIRST.index)

    # An answer goes out as the model gave it, so that the app's own error handling runs as it would with no proxy.
    # But the app's parser knows nothing of a registered schema, and may count on the server to keep its own.
    if answer := latest.answer:
        is_ours_to_keep = answer.terms.registered or "answer" in context.loosened
        if (is_ours_to_keep and wanted != "passthrough" and not latest.hit_limit) or not may_pass(answer, context):
            return _invalid(rejected, retries)
        if wanted != "error" or latest.hit_limit:
            return GiveUp(with_calls(latest, first, context, is_at_cap=True), "cap", latest.items)

    # A reply that was broken off keeps its reason.
    if latest.turn.finish in ("filtered", "failed"):
        return GiveUp(instead_of_calls(first, latest.turn.finish, context), "cap")
    if latest.hit_limit and (wanted != "error" or _was_cut_twice(choice)):
        return GiveUp(instead_of_calls(first, "limit", context), "cap")

    if wanted == "passthrough" and _may_pass_through(current, context):
        return GiveUp(with_calls(current, first, context, is_at_cap=True), "cap", current.items)
    if wanted == "passthrough" and context.is_for_agent and all(may_pass(item, context) for item in rejected):
        # An agent takes an apology for the end of its task. After a server's error it tries again.
        if not first.turn.text.strip() or first.turn.calls or current.fault:
            return GiveUp(
                ProxyError(502, "upstream_error", "upstream: the server could not read the model's call"), "cap"
            )
        return GiveUp(FinalChoice(first.turn.text, [], "stop"), "cap")
    if wanted == "auto" and (fallback := _fallback(rejected, context)):
        return GiveUp(_with_fallback(fallback, choice, context), "fallback", fallback=fallback)

    # An app that asked for JSON can make nothing of an apology.
    if wanted == "error" or (wanted == "auto" and context.forces_a_call) or context.answer_form:
        return _invalid(rejected, retries)
    cause = "misconfigured" if any(item.has_conflict for item in rejected) else "exhausted"
    apology = context.settings.exhausted_message or sentence(cause, context.settings.language)
    return GiveUp(instead_of_calls(first, "stop", context, apology), "cap")


def _was_cut_twice(choice: Choice) -> bool:
    return sum(turn.hit_limit for turn in choice.turns) > 1


def _may_pass_through(turn: CheckedTurn, context: Context) -> bool:
    """Not if a call in it is one that the app could not tell to be wrong."""
    if turn.doubt or (len(turn.items) > 1 and not context.prompt.allows_parallel_calls):
        return False
    for item in turn.rejected:
        if not isinstance(item, CheckedCall) or not item.call.name or item.is_ruled_out or item.is_cut_at_once:
            return False
        # To an agent, damaged markup would be a call that no model made. And it may leave a schema to the server.
        if context.is_for_agent and (item.call.fault or "arguments" in context.loosened):
            return False
        if not may_pass(item, context) or any(fault.kind == "changed" for fault in item.verdict.faults):
            return False
    return True


def _fallback(rejected: list[Checked], context: Context) -> CheckedCall | None:
    """The first that the prompt offers, that is valid as it stands, and that is not to a tool that was denied."""
    denied = {fold_tool_name(item.name) for item in rejected if item.verdict.outcome == "denied"}
    for fallback in filter(None, (item.policy.fallback for item in rejected)):
        if ("", fallback.name) not in context.offered.by_name or fold_tool_name(fallback.name) in denied:
            continue
        item = check_fallback(Call(fallback.name, dump(fallback.arguments), new_id()), context)
        if isinstance(item, CheckedCall) and item.spec and not item.verdict.faults and is_cleared(item):
            return item
    return None


def _with_fallback(fallback: CheckedCall, choice: Choice, context: Context) -> FinalChoice:
    return replace(instead_of_calls(choice.first, "calls", context), calls=[fallback.as_delivered()])


def _invalid(rejected: list[Checked], retries: int) -> GiveUp:
    faults = _listed(rejected)
    summary = "; ".join(": ".join(filter(None, (f["tool"], f["path"], f["message"]))) for f in faults[:3])
    after = "1 re-prompt" if retries == 1 else f"{retries} re-prompts"
    whose = "toolmend: schema_conflict" if any(item.has_conflict for item in rejected) else "model"
    message = f"{whose}: {summary} (after {after})"
    return GiveUp(ProxyError(422, "tool_call_invalid", message, final=True, faults=faults), "cap")


def _listed(items: list[Checked]) -> list[dict[str, str]]:
    faults = []
    for item in items:
        faults += [{"tool": excerpt(item.name, 64), **fault_as_json(fault)} for fault in item.verdict.faults]
    return faults[:_MAX_LISTED_FAULTS]
