"""Holds calls beside those that have run, so that no question of ours makes one run twice."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from proxy.core.model.budget import within_budget
from proxy.core.model.context import Context
from proxy.core.model.history import History, Message, PastCall, Results
from proxy.core.policy.history import whole_history
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.budget import OverBudget, tick
from tool_registry.spelling import fold_tool_name

_Values = dict[tuple[str, ...], set[str]]
_WORD = re.compile(r"\w++")
_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d{1,8})?")


def past_results(context: Context) -> Results | None:
    """None if there is no telling what has run. Raises HistoryNeeded."""
    whole = whole_history(context)
    # Without the stored turns, the request's own will do if the user speaks in them.
    history, is_whole = (whole, True) if isinstance(whole, History) else (context.history, False)

    recent: list[PastCall] = []
    for message in history.messages:
        if _is_spoken(message):
            recent, is_whole = [], True
        elif message.answers is not None:
            recent.append(history.calls[message.answers])
    return Results([call for call in history.calls if call.result is not None], recent) if is_whole else None


def repeats(calls: Sequence[tuple[str, str]], past: Sequence[PastCall], *, or_reworded: bool = True) -> list[bool]:
    """For each name and arguments, whether a past call has the same values. A field more or less makes no new call.

    `or_reworded` lets a few texts among the same values be longer or shorter, as "Alice Lee" is than "alice".
    """
    tools = {fold_tool_name(name) for name, _ in calls}
    namesakes = [(call.name, call.arguments) for call in past if fold_tool_name(call.name) in tools]
    if not namesakes:
        return [False] * len(calls)
    try:
        size = sum(len(arguments) for _, arguments in (*calls, *namesakes))
        return within_budget(size, _compare, calls, namesakes, or_reworded)
    except OverBudget:
        return [True] * len(calls)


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


def _compare(calls: Sequence[tuple[str, str]], past: list[tuple[str, str]], or_reworded: bool) -> list[bool]:
    earlier: dict[str, list[_Values]] = {}
    for name, arguments in dict.fromkeys(past):
        earlier.setdefault(fold_tool_name(name), []).append(values_in(arguments))
    found = []
    for name, arguments in calls:
        new = values_in(arguments)
        found.append(any(_is_the_same(new, old, or_reworded) for old in earlier.get(fold_tool_name(name), ())))
    return found


def _is_the_same(new: _Values, old: _Values, or_reworded: bool) -> bool:
    tick()
    shared = new.keys() & old.keys()
    # Two changes to one record share only its id.
    if len(shared) < len(old) and len(shared) <= len(new) - len(shared) and new:
        return False
    differing = [path for path in shared if new[path] != old[path]]
    if not differing:
        return True
    is_mostly_the_same = len(differing) * 2 < len(shared)
    return or_reworded and is_mostly_the_same and all(_is_reworded(new[path], old[path]) for path in differing)


def _is_reworded(new: set[str], old: set[str]) -> bool:
    """Whether each text has the words of one on the other side, or only some of them."""
    if len(new) != len(old) or any(map(_NUMBER.fullmatch, new ^ old)):
        return False
    earlier = [set(_WORD.findall(text)) for text in old]
    for text in new - old:
        words = set(_WORD.findall(text))
        for other in earlier:
            tick()
            if words <= other or other <= words:
                break
        else:
            return False
    return True
