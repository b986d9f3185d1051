"""Holds calls beside those that have run, so that no question of ours makes one run twice."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from proxy.core.model.budget import within_budget
from proxy.core.model.context import Context
from proxy.core.model.history import History, Message, PastCall
from proxy.core.policy.history import HistoryNeeded
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.budget import OverBudget, tick
from tool_registry.spelling import fold_tool_name
from tool_registry.values import identity


class Results(NamedTuple):
    """The calls that have a result: all of them, and those since the user last spoke."""

    ever: list[PastCall]
    of_this_task: list[PastCall]


def results_in(context: Context) -> Results | None:
    """None if there is no telling what has run. Raises HistoryNeeded."""
    history, is_whole = context.history, not context.prompt.has_stored_history()
    if not is_whole and context.stored_history is None:
        raise HistoryNeeded
    if isinstance(context.stored_history, History):
        history, is_whole = context.stored_history, True

    recent: list[PastCall] = []
    for message in history.messages:
        if _is_spoken(message):
            recent, is_whole = [], True
        elif message.answers is not None:
            recent.append(history.calls[message.answers])
    return Results([call for call in history.calls if call.result is not None], recent) if is_whole else None


def repeats(name: str, arguments: str, past: Sequence[PastCall], *, or_nearly: bool = False) -> bool:
    """Whether one of them has the same values. A field that only one of the two has makes no new call of it.

    `or_nearly` also takes a call that agrees with one in most of its fields.
    """
    tool = fold_tool_name(name)
    namesakes = [call.arguments for call in past if fold_tool_name(call.name) == tool]
    if not namesakes:
        return False
    try:
        return within_budget(len(arguments) + sum(map(len, namesakes)), _is_among, arguments, namesakes, or_nearly)
    except OverBudget:
        return True


def _is_spoken(message: Message) -> bool:
    """Agents put their own reminders into the user's role, in tags, and a result's image with no text."""
    return message.role == "user" and message.text.lstrip()[:1] not in ("", "<")


def _is_among(arguments: str, namesakes: list[str], or_nearly: bool) -> bool:
    new = _fields(arguments)
    for text in namesakes:
        tick()
        old = _fields(text)
        if new <= old or old <= new or (or_nearly and len(new & old) > len(new - old)):
            return True
    return False


def _fields(arguments: str) -> set[Hashable]:
    try:
        value = read_json(arguments or "{}")[0]
    except Unreadable:
        return {arguments}
    if not isinstance(value, dict):
        return {arguments}
    return {(key, identity(item)) for key, item in value.items() if item is not None}
