"""Holds what would go out together to the conversation, where a policy asks for that."""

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


class HistoryNeeded(Exception):
    """A check reads turns that the provider keeps. The caller sets `context.stored_history`, and asks again."""


def whole_history(context: Context) -> History | ProxyError:
    """With the turns that the provider keeps, or why those are lacking. Raises HistoryNeeded."""
    history = context.stored_history if context.prompt.has_stored_history() else context.history
    if history is None:
        raise HistoryNeeded
    return history


def in_conversation(items: Sequence[Checked], context: Context) -> Sequence[Checked]:
    """The same items in the same order. Without such a policy, the history is not even read."""
    if not any(map(_reads_history, items)):
        return items
    history = whole_history(context)
    if isinstance(history, ProxyError):
        if any(item.mode == "enforce" and _must_be_proven(item) for item in items):
            raise history
        return items

    proposals = []
    for item in items:
        spec = item.spec if _reads_history(item) else None
        proposals.append(Proposal(item.name, item.verdict, spec, item.mode == "enforce"))
    try:
        verdicts = within_budget(size_of(items) + weight_of(history), check_in_conversation, proposals, history)
    except OverBudget:
        return [item.with_fault(TOO_COSTLY) if _must_be_proven(item) else item for item in items]
    return [replace(item, verdict=verdict) for item, verdict in zip(items, verdicts, strict=True)]


def _reads_history(item: Checked) -> bool:
    tool = item.spec.tool if item.spec else None
    return tool is not None and tool.reads_history and item.mode != "off"


def _must_be_proven(item: Checked) -> bool:
    return _reads_history(item) and any(rule.reads_history and not rule.is_shadow for rule in item.conditions)
