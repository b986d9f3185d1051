"""A reply that was asked for as JSON. Its answer is judged as a call is, and goes out as text."""

from dataclasses import replace

from proxy.dialects.neutral import Turn, new_id
from proxy.dialects.offers import OfferedTool
from proxy.repair.answers import check_answer
from proxy.repair.findings import CUT_OFF, TOO_COSTLY, Call, Verdict
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from tool_registry.budget import OverBudget


def owes_an_answer(turn: Turn, context: RequestContext) -> bool:
    if turn.calls or context.forces_a_call:
        return False
    # However the reply ended, the app may read its text.
    if context.guards_the_answer and "{" in turn.text:
        return True
    return not (turn.refusal or turn.is_paused or turn.finish in ("filtered", "failed"))


def check_answer_of(
    turn: Turn, form: OfferedTool, context: RequestContext, *, hit_limit: bool, is_held: bool
) -> Steps[CheckedTurn]:
    spec = replace(context.spec_of(form), for_agent=False)
    reasoning = "" if turn.text.strip() else turn.reasoning
    try:
        size = len(turn.text) + len(reasoning) + len(spec.schema)
        verdict = yield from within_budget(size, check_answer, turn.text, spec, reasoning)
    except OverBudget:
        verdict = Verdict(turn.text, faults=[TOO_COSTLY])
    # A cut answer goes out as it is, and a denied one must not.
    was_cut = hit_limit and bool(verdict.faults or verdict.repairs) and verdict.outcome != "denied"
    if was_cut:
        verdict = Verdict(turn.text, faults=[CUT_OFF])
    registration = context.registration_of(form)
    version = registration.version if registration else 0
    item = CheckedCall(Call(form.name, turn.text, new_id()), verdict, context.mode_of(form), form, spec, version)
    if item.mode == "enforce" and is_held:
        return CheckedTurn(turn, "", [item], was_cut)
    return CheckedTurn(turn, turn.text, [], observed=(replace(item, mode="shadow"),))


def has_gone_out(turn: Turn) -> bool:
    return bool(turn.text) and not turn.may_leak
