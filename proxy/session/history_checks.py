"""Holds the calls that would go out together to the conversation, where a policy asks for that."""

from dataclasses import replace

from proxy.errors import ProxyError
from proxy.repair.findings import TOO_COSTLY
from proxy.repair.history import History
from proxy.repair.history_rules import Proposal, check_in_conversation, weight_of
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget
from tool_registry.tool import Condition


def turn_in_conversation(turn: CheckedTurn, context: RequestContext) -> Steps[CheckedTurn]:
    if not any(map(_reads_history, [*turn.calls, *turn.observed])):
        return turn
    calls = yield from in_conversation(turn.calls, context)
    observed = yield from in_conversation(list(turn.observed), context)
    return replace(turn, calls=calls, observed=tuple(observed))


def in_conversation(calls: list[CheckedCall], context: RequestContext) -> Steps[list[CheckedCall]]:
    """The same calls in the same order. Without such a policy, the history is not even read."""
    if not any(map(_reads_history, calls)):
        return calls
    try:
        history = yield from _whole_history(context)
    except ProxyError:
        if any(item.mode == "enforce" and _must_be_proven(item) for item in calls):
            raise
        return calls
    proposals = [
        Proposal(item.name, item.verdict, item.spec if _reads_history(item) else None, item.mode == "enforce")
        for item in calls
    ]
    size = size_of(calls) + weight_of(history)
    try:
        verdicts = yield from within_budget(size, check_in_conversation, proposals, history)
    except OverBudget:
        return [item.with_fault(TOO_COSTLY) if _must_be_proven(item) else item for item in calls]
    return [replace(item, verdict=verdict) for item, verdict in zip(calls, verdicts, strict=True)]


def _whole_history(context: RequestContext) -> Steps[History]:
    if not context.request.has_stored_history:
        return context.history
    if context.stored.whole is None:
        context.stored.whole = yield from context.stored.fetch(context.request)
    return context.stored.whole


def _reads_history(item: CheckedCall) -> bool:
    tool = item.spec.tool if item.spec else None
    return tool is not None and tool.reads_history and item.mode != "off"


def _must_be_proven(item: CheckedCall) -> bool:
    return _reads_history(item) and any(map(_is_enforced_on_history, item.conditions))


def _is_enforced_on_history(condition: Condition) -> bool:
    return condition.reads_history and not condition.is_shadow
