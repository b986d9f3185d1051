"""Holds what would go out together to the conversation, the caller and the time, where a policy asks for that."""

from collections.abc import Sequence
from dataclasses import replace

from proxy.core.model.budget import within_budget
from proxy.core.model.checked import Checked, size_of
from proxy.core.model.context import Context
from proxy.core.model.findings import TOO_COSTLY
from proxy.core.model.history import History, weight_of
from proxy.core.policy.history_rules import Proposal, check_in_conversation
from proxy.errors import ProxyError
from tool_registry.budget import OverBudget
from tool_registry.conditions import Condition


class HistoryNeeded(Exception):
    """A check reads turns that the provider keeps. The caller sets `context.stored_history`, and asks again."""


def whole_history(context: Context) -> History | ProxyError:
    """With the turns that the provider keeps, or why those are lacking. Raises HistoryNeeded."""
    history = context.stored_history if context.prompt.has_stored_history() else context.history
    if history is None:
        raise HistoryNeeded
    return history


def in_conversation(items: Sequence[Checked], context: Context) -> Sequence[Checked]:
    """The same items in the same order. The history is read only if a policy asks for it."""
    if not any(map(_conditions_of, items)):
        return items
    history = None
    if any(rule.reads_history for item in items for rule in _conditions_of(item)):
        found = whole_history(context)
        if isinstance(found, History):
            history = replace(found, has_unseen_text=True) if context.has_unseen_text else found
        else:
            enforced = [rule for item in items if item.mode == "enforce" for rule in _conditions_of(item)]
            if any(rule.reads_history and not rule.is_shadow for rule in enforced):
                raise found

    proposals = []
    for item in items:
        spec = item.spec if _conditions_of(item) else None
        proposals.append(Proposal(item.name, item.verdict, spec, item.mode == "enforce"))
    size = size_of(items) + (weight_of(history) if history else 0)
    try:
        verdicts = within_budget(size, check_in_conversation, proposals, history, context.caller, context.now)
    except OverBudget:
        return [item.with_fault(TOO_COSTLY) if _must_be_proven(item) else item for item in items]
    return [replace(item, verdict=verdict) for item, verdict in zip(items, verdicts, strict=True)]


def _conditions_of(item: Checked) -> list[Condition]:
    tool = item.spec.tool if item.spec else None
    if tool is None or not tool.reads_circumstances or item.mode == "off":
        return []
    return [condition for condition in tool.conditions if condition.reads_circumstances]


def _must_be_proven(item: Checked) -> bool:
    return any(not condition.is_shadow for condition in _conditions_of(item))
