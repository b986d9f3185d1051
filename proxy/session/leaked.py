"""Finds the calls that a turn holds as text."""

from collections.abc import Callable
from dataclasses import replace

from proxy.dialects.neutral import Turn, new_id
from proxy.dialects.offers import OfferedTool
from proxy.repair.answers import arguments_in
from proxy.repair.findings import Call, Fault
from proxy.repair.leaks.recovery import Leak, Standing, call_ending, recover
from proxy.repair.openings import if_object, unless_plain_json
from proxy.session.calls import CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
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
    return Leak(
        [Call(tool.name, arguments, new_id(), tool.namespace, leaked=True)], "", Standing.ALONE, has_markup=False
    )


def find_leak(text: str, context: RequestContext, *, bare: bool) -> Steps[Leak | None]:
    """`bare` also takes calls that have no markup."""
    return _find(recover, text, context, bare)


def as_leaked(found: CheckedTurn, leak: Leak, context: RequestContext) -> CheckedTurn:
    """The turn with its markup taken for calls, or in shadow mode only observed."""
    is_doubted = not _is_taken_unasked(leak, found, context)
    calls = [item.with_fault(UNCONFIRMED) for item in found.calls] if is_doubted else found.calls
    if all(item.mode == "enforce" for item in calls):
        return replace(found, text=leak.text, calls=calls, is_doubted=is_doubted)
    observed = tuple(replace(item, mode="shadow") for item in calls if item.mode != "off")
    return CheckedTurn(found.turn, found.text, [], observed=observed)


def _is_taken_unasked(leak: Leak, found: CheckedTurn, context: RequestContext) -> bool:
    if leak.standing is Standing.SET_APART:
        return context.settings.recover_calls == "eager" and found.turn.finish != "limit"
    return leak.standing is Standing.ALONE


def _find(search: Callable[..., Leak | None], text: str, context: RequestContext, *options: bool) -> Steps[Leak | None]:
    if not text or not context.recovers_leaks:
        return None
    try:
        leak = yield from within_budget(len(text), search, text, context.offered.names, *options)
        if leak is None or (yield from _is_copied(leak, context)):
            return None
    except OverBudget:
        return None
    for call in leak.calls:
        call.id = call.id or new_id()
    return leak


def _is_copied(leak: Leak, context: RequestContext) -> Steps[bool]:
    """Whether the model only repeats what it was shown. Plain notation is also how a user asks for a call."""
    roles = ("tool", "user") if leak.has_markup else ("tool",)
    texts = [message.text for message in context.history.messages if message.role in roles]
    return (yield from within_budget(sum(map(len, texts)), leak.is_copied_from, texts))
