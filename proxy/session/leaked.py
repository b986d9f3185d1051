"""Finds the calls that a turn holds as text."""

from collections.abc import Callable
from dataclasses import replace

from proxy.dialects.neutral import Turn, new_id
from proxy.dialects.offers import OfferedTool
from proxy.repair.answers import arguments_in
from proxy.repair.findings import Call, Fault
from proxy.repair.history import Role
from proxy.repair.history_rules import weight_of
from proxy.repair.leaks.copies import already_run, any_is_copied
from proxy.repair.leaks.recovery import Leak, call_ending, recover
from proxy.repair.openings import if_object, unless_plain_json
from proxy.session.calls import CheckedCall, CheckedTurn, Doubt
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget

UNCONFIRMED = Fault("leaked", "unconfirmed")


def leak_in_turn(turn: Turn, context: RequestContext) -> Steps[Leak | None]:
    if turn.text.strip():
        return (yield from _leak_in_text(turn, context)) if turn.may_leak else None
    # A model that does not close its reasoning leaves the call inside it.
    if turn.finish != "stop" or not (reasoning := turn.reasoning):
        return None
    leak = yield from _find(call_ending, reasoning, context)
    return replace(leak, text=turn.text) if leak else None


def _leak_in_text(turn: Turn, context: RequestContext) -> Steps[Leak | None]:
    leak = None
    # Markup inside a JSON answer is a value of it.
    if not context.answer_form or unless_plain_json(turn.text):
        leak = yield from find_leak(turn.text, context, bare=context.recovers_bare_calls)
    if leak is None and context.forced_tool:
        return (yield from _bare_arguments(turn.text, context.forced_tool, context))
    return leak


def _bare_arguments(text: str, tool: OfferedTool, context: RequestContext) -> Steps[Leak | None]:
    """Where only one tool may be called, a model may leave its name out."""
    # A stream has held the text only if it opened as an object.
    if context.request.get("stream") and not if_object(text):
        return None
    spec = context.spec_of(tool)
    try:
        arguments = yield from within_budget(len(text) + len(spec.schema), arguments_in, text, spec)
    except OverBudget:
        return None
    if arguments is None:
        return None
    return Leak([Call(tool.name, arguments, new_id(), tool.namespace, leaked=True)], "", is_alone=True)


def find_leak(text: str, context: RequestContext, *, bare: bool) -> Steps[Leak | None]:
    """`bare` also takes calls that have no markup."""
    return _find(recover, text, context, bare)


def as_leaked(found: CheckedTurn, leak: Leak, context: RequestContext, *, was_asked: bool) -> Steps[CheckedTurn]:
    """The turn with its markup taken for calls, or in shadow mode only observed."""
    doubt = yield from _doubt_about(leak, found.calls, context, was_asked)
    calls = [item.with_fault(UNCONFIRMED) for item in found.calls] if doubt else found.calls
    if all(item.mode == "enforce" for item in calls):
        return replace(found, text=leak.text, calls=calls, doubt=doubt)
    observed = tuple(replace(item, mode="shadow") for item in calls if item.mode != "off")
    return CheckedTurn(found.turn, found.text, [], observed=observed)


def _doubt_about(leak: Leak, calls: list[CheckedCall], context: RequestContext, was_asked: bool) -> Steps[Doubt | None]:
    """Where the markup stands decides, and never what the words around it say."""
    # Markup in a tool's result may have been planted there. To repeat it, even when asked, is still to quote it.
    if was_asked and leak.is_alone and not (yield from is_copied(leak, context, only_role="tool")):
        return None
    copied = yield from is_copied(leak, context)
    written = [(item.name, item.custom_input or item.verdict.readable or "") for item in calls]
    written += [(item.name, item.call.arguments) for item in calls if item.verdict.repairs]
    size = size_of(calls) + weight_of(context.history)
    try:
        have_run = yield from within_budget(size, already_run, written, context.history.calls)
    except OverBudget:
        return Doubt(copied)
    if leak.is_alone and not (leak.is_fenced or copied or have_run):
        return None
    return Doubt(copied, have_run)


def is_copied(leak: Leak, context: RequestContext, only_role: Role | None = None) -> Steps[bool]:
    """Whether the model may only repeat what stands in the conversation, or in a tool's description."""
    texts = [message.text for message in context.history.messages if only_role in (None, message.role)]
    if only_role is None:
        texts.append(bytes(context.request.fields.get("tools", b"")).decode(errors="replace"))
    try:
        return (yield from within_budget(sum(map(len, texts)), any_is_copied, leak.marks, texts))
    except OverBudget:
        return True


def _find(search: Callable[..., Leak | None], text: str, context: RequestContext, *options: bool) -> Steps[Leak | None]:
    if not text or not context.recovers_leaks:
        return None
    try:
        leak = yield from within_budget(len(text), search, text, context.offered.names, *options)
    except OverBudget:
        return None
    for call in leak.calls if leak else ():
        call.id = call.id or new_id()
    return leak
