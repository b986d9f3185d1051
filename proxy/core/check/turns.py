"""Takes one turn of a reply to what it holds, each with its verdict."""

from dataclasses import replace

from proxy.core.check.agent import for_agent
from proxy.core.check.answers import check_answer
from proxy.core.check.calls import check_calls
from proxy.core.check.copies import with_unused_ids, within_call_limit
from proxy.core.check.leaked import as_leaked, leak_in_error, leak_in_turn
from proxy.core.check.stops import check_text_turn
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import CheckedAnswer, CheckedTurn, FaultyReply
from proxy.core.model.context import Context, Terms
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import CUT_OFF, MAX_CALLS, TOO_COSTLY, TOO_MANY, Verdict
from proxy.core.model.prompt import AnswerForm
from proxy.core.model.reply import Call, Reply, Turn, UpstreamCallError
from proxy.core.read.leaks.recovery import Leak
from tool_registry.budget import OverBudget


def check_turn(turn: Turn, reply: Reply, context: Context, earlier: CheckedTurn | None) -> CheckedTurn:
    """For a retry, `earlier` is the turn that the model was asked about."""
    is_retry, error = earlier is not None, reply.call_error
    # Some servers close the JSON that the limit cut, and report an ordinary finish.
    limit = context.prompt.token_limit
    is_at_limit = turn.finish == "limit" or (limit is not None and reply.output_tokens >= limit * len(reply.turns))

    leak = None if turn.calls else leak_in_turn(turn, context)
    calls = leak.calls if leak else turn.calls
    if error and not calls and (quoted := leak_in_error(error, context)):
        calls, error = quoted.calls, None
    if len(calls) > MAX_CALLS:
        error = UpstreamCallError(fault=TOO_MANY)

    if error and (not calls or error.fault.kind == "range"):
        checked = CheckedTurn(turn, turn.text, [_unread(calls, error, leak, context, is_at_limit)], is_at_limit)
    elif calls:
        checked = _check_calls_of(turn, calls, error, context, is_retry, is_at_limit)
    elif context.answer_form and _owes_an_answer(turn, context):
        return _check_answer_of(turn, context.answer_form, context, is_retry, is_at_limit)
    else:
        return check_text_turn(turn, reply, context, is_retry=is_retry)

    if leak:
        checked = as_leaked(checked, leak, context, earlier)
    if context.leaves_faults_to_agent:
        checked.items = [for_agent(item, context) for item in checked.items]
    return checked


def _check_calls_of(
    turn: Turn, calls: list[Call], error: UpstreamCallError | None, context: Context, is_retry: bool, is_at_limit: bool
) -> CheckedTurn:
    items = check_calls(calls, context, is_retry=is_retry)
    # The provider's word counts where we find nothing wrong, or would leave that to an agent.
    if error and (context.is_for_agent or all(item.passes for item in items)):
        items = [item if item.call.fault else item.with_fault(error.fault) for item in items]

    last = items[-1]
    hit_limit = is_at_limit and not last.call.opaque
    # No arguments at all mean `{}` only in a reply that came to a proper end.
    ended_properly = turn.finish in ("stop", "calls") and turn.finish_was_stated
    is_cut = hit_limit or not (ended_properly or last.call.opaque or last.sent.strip() not in ("", "null"))
    if is_cut and not any(fault.code == CUT_OFF.code for fault in last.verdict.faults):
        # What is there is denied whatever was to follow, and a retry must not bring less.
        denials = [fault for fault in last.verdict.faults if fault.denies and not fault.cause]
        last.verdict = replace(
            last.verdict, arguments=last.sent, faults=[CUT_OFF, *denials], partly_repaired=None, is_faithful=False
        )

    if len(items) > 1 or context.is_for_agent:
        items = within_call_limit(with_unused_ids(items, context), context)
    return CheckedTurn(turn, turn.text, items, hit_limit)


def _unread(
    calls: list[Call], error: UpstreamCallError, leak: Leak | None, context: Context, is_at_limit: bool
) -> FaultyReply:
    """The provider could not read the reply, or it is past our limits. Its last call, if any, names the policy."""
    fault = CUT_OFF if is_at_limit else error.fault._replace(sent=excerpt(error.generation, 300) or None)
    verdict, name = Verdict("", faults=[fault]), calls[-1].name if calls else ""
    key, _ = context.offered.names.resolve(name)
    if key is None:
        return FaultyReply(name, "", verdict, Terms(context.settings.mode), context.mode)
    tool = context.offered.by_name[key]
    terms = context.terms_of(tool)
    # Markup can stay text where its tool is not enforced. Calls that were not read can't be passed on.
    return FaultyReply(tool.name, "", verdict, terms, terms.mode if leak else context.mode, tool, terms.spec)


def _owes_an_answer(turn: Turn, context: Context) -> bool:
    if context.forces_a_call:
        return False
    # However the reply ended, the app may read its text.
    if context.guards_the_answer and "{" in turn.text:
        return True
    return not (turn.refusal or turn.is_paused or turn.finish in ("filtered", "failed"))


def _check_answer_of(turn: Turn, form: AnswerForm, context: Context, is_retry: bool, is_at_limit: bool) -> CheckedTurn:
    terms, text = context.terms_of_answer(form), turn.answer
    assert terms.spec
    reasoning = "" if text.strip() else turn.reasoning
    try:
        size = len(text) + len(reasoning) + len(form.schema)
        verdict = within_budget(size, check_answer, text, terms.spec, reasoning)
    except OverBudget:
        verdict = Verdict(text, faults=[TOO_COSTLY])
    # A cut answer goes out as it is, and a denied one must not.
    was_cut = is_at_limit and bool(verdict.faults or verdict.repairs) and verdict.outcome != "denied"
    if was_cut:
        verdict = Verdict(text, faults=[CUT_OFF])

    # Nothing of a retry has gone to the client, however it streamed.
    is_held = is_retry or turn.may_leak or not text
    if terms.mode == "enforce" and is_held:
        # An app that does not know commentary would read a draft in it as the answer, which no policy has judged.
        commentary = "" if context.guards_the_answer else turn.text[: turn.commentary]
        return CheckedTurn(
            turn, commentary, [CheckedAnswer(form.name, text, verdict, terms, "enforce", spec=terms.spec)], was_cut
        )
    return CheckedTurn(
        turn, turn.text, observed=[CheckedAnswer(form.name, text, verdict, terms, "shadow", spec=terms.spec)]
    )
