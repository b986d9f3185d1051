"""Finds the calls that a turn holds as text."""

from proxy.dialects.neutral import new_id
from proxy.repair.leaks.recovery import Leak, recover
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from tool_registry.budget import OverBudget


def find_leak(text: str, context: RequestContext, *, bare: bool) -> Steps[Leak | None]:
    """`bare` also takes calls that have no markup."""
    if not text or not context.recovers_leaks:
        return None
    try:
        leak = yield from within_budget(len(text), recover, text, context.offered.names, bare)
        if leak and (yield from _is_copied(leak, context)):
            return None
    except OverBudget:
        return None
    if leak is None:
        return None
    for call in leak.calls:
        call.id = new_id()
    return leak


def _is_copied(leak: Leak, context: RequestContext) -> Steps[bool]:
    """Whether the model only repeats what it was shown. Plain notation is also how a user asks for a call."""
    roles = ("tool", "user") if leak.has_markup else ("tool",)
    texts = [message.text for message in context.history.messages if message.role in roles]
    return (yield from within_budget(sum(map(len, texts)), leak.is_copied_from, texts))
