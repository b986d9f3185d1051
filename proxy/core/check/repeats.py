"""Holds calls beside those that have run, so that no question of ours makes one run twice."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from proxy.core.model.budget import within_budget
from proxy.core.model.context import Context
from proxy.core.model.history import History, Message, PastCall, Results
from proxy.core.policy.history import HistoryNeeded
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.budget import OverBudget, tick
from tool_registry.spelling import fold_tool_name

_Values = dict[tuple[str, ...], set[str]]
_WORD = re.compile(r"\w++")
_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d{1,8})?")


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


def repeats(name: str, arguments: str, past: Sequence[PastCall], *, or_reworded: bool = False) -> bool:
    """Whether one of them has the same values. A field that only one of the two has makes no new call of it.

    `or_reworded` lets a few texts among the same values be longer or shorter, as "Alice Lee" is than "alice".
    """
    tool = fold_tool_name(name)
    namesakes = [call.arguments for call in past if fold_tool_name(call.name) == tool]
    if not namesakes:
        return False
    try:
        return within_budget(len(arguments) + sum(map(len, namesakes)), _is_among, arguments, namesakes, or_reworded)
    except OverBudget:
        return True


def values_in(arguments: str) -> _Values:
    """The plain values under each path of keys, less their case, their quotes and the order of lists."""
    values: _Values = {}
    unread: list[tuple[tuple[str, ...], object]] = [((), arguments or "{}")]
    while unread:
        tick()
        path, value = unread.pop()
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            with suppress(Unreadable):
                value = read_json(value)[0]
        if isinstance(value, dict):
            unread += [((*path, fold_tool_name(key)), item) for key, item in value.items()]
        elif isinstance(value, list):
            unread += [(path, item) for item in value]
        elif value is not None:
            text = str(value).strip().casefold()
            values.setdefault(path, set()).add(f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else text)
    return values


def _is_spoken(message: Message) -> bool:
    """Agents put their own reminders into the user's role, in tags, and a result's image with no text."""
    return message.role == "user" and not message.is_beside_results and message.text.lstrip()[:1] not in ("", "<")


def _is_among(arguments: str, namesakes: list[str], or_reworded: bool) -> bool:
    new = values_in(arguments)
    for old in map(values_in, namesakes):
        shared = new.keys() & old.keys()
        # The one field of a call may only be a default that the other leaves out.
        if not shared and new and old:
            continue
        differing = [path for path in shared if new[path] != old[path]]
        if not differing:
            return True
        is_mostly_the_same = len(differing) * 2 < len(shared)
        if or_reworded and is_mostly_the_same and all(_is_reworded(new[path], old[path]) for path in differing):
            return True
    return False


def _is_reworded(new: set[str], old: set[str]) -> bool:
    """Whether each text has the words of one on the other side, or only some of them."""
    if len(new) != len(old):
        return False
    earlier = [set(_WORD.findall(text)) for text in old]
    for text in new:
        tick()
        words = set(_WORD.findall(text))
        if not any(words <= other or other <= words for other in earlier):
            return False
    return True
