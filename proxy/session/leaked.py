"""Finds the calls that a turn holds as text."""

from proxy.dialects.neutral import new_id
from proxy.repair.leaks.recovery import Leak, Standing, recover
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from tool_registry.budget import OverBudget


def find_leak(text: str, context: RequestContext, *, bare: bool) -> Steps[Leak | None]:
    """`bare` also takes calls that have no markup."""
    if not text or not context.recovers_leaks:
        return None
    try:
        leak = yield from within_budget(len(text), recover, text, context.offered.names, bare)
    except OverBudget:
        return None
    if leak is None or leak.standing is not Standing.ALONE:
        return None
    for call in leak.calls:
        call.id = new_id()
    return leak
