"""Says which call of a retry corrects which rejected call."""

from collections import Counter
from collections.abc import Hashable

from proxy.dialects.offers import OfferedTool
from proxy.repair.lenient import Unreadable, read_json
from proxy.session.calls import CallHistory, CheckedCall
from tool_registry.values import identity

_MAX_COMPARED = 64 * 1024

Pairs = dict[CheckedCall, CallHistory | None]
"""The calls that count, each with the history that it continues, or None if it is new."""


class Ambiguous(Exception):
    """The retry has more calls than places for them."""


def without_repeats(calls: list[CheckedCall], accepted: list[CheckedCall]) -> list[CheckedCall]:
    known = {_content(item, text) for item in accepted for text in (item.call.arguments, item.verdict.arguments)}
    return [item for item in calls if _content(item, item.verdict.arguments) not in known]


def pair(calls: list[CheckedCall], accepted: list[CheckedCall], rejected: list[CallHistory]) -> Pairs:
    free = list(rejected)
    pairs: Pairs = {}
    for item in calls:
        history = _take(free, item.tool) if item.tool else None
        if history and _rewords(item, history.last, accepted):
            raise Ambiguous
        if history:
            pairs[item] = history
    taken = {(item.tool, item.name) for item in accepted}
    served = Counter(item.tool for item in pairs)
    others = [item for item in calls if item not in pairs]
    # A place for any tool goes first to a tool that has no accepted call.
    for item in sorted(others, key=lambda item: (item.tool, item.name) in taken):
        history = _take(free, None)
        if history is None and free and not item.tool and not item.passes:
            history = free.pop(0)  # Still wrong, so it stays the same failed call.
        if history or (item.tool, item.name) not in taken:
            pairs[item] = history
            served[item.tool] += 1
        elif served[item.tool]:
            raise Ambiguous
    return pairs


def _take(free: list[CallHistory], tool: OfferedTool | None) -> CallHistory | None:
    for history in free:
        if history.tool == tool:
            free.remove(history)
            return history
    return None


def _content(item: CheckedCall, arguments: str) -> Hashable:
    if item.call.opaque:
        return item.name, repr([item.call.wire.get(key) for key in ("custom", "input", "operation", "action")])
    members = _members(arguments)
    return item.tool, item.name, frozenset(members.items()) or arguments


def _rewords(item: CheckedCall, rejected: CheckedCall, accepted: list[CheckedCall]) -> bool:
    """Whether the call is an accepted one but for optional fields, and changes what was right in the rejected one."""
    twins = [_members(other.verdict.arguments) for other in accepted if other.tool == item.tool]
    new, old = _members(item.verdict.arguments), _members(rejected.verdict.arguments)
    faulty = {fault.path[0] for fault in rejected.verdict.faults if fault.path}
    if all(new[key] == value for key, value in old.items() if key in new and key not in faulty):
        return False
    return any(twin and (twin.items() <= new.items() or new.items() <= twin.items()) for twin in twins)


def _members(arguments: str) -> dict[str, Hashable]:
    try:
        value = read_json(arguments)[0] if len(arguments) <= _MAX_COMPARED else None
    except Unreadable:
        return {}
    return {key: identity(item) for key, item in value.items()} if isinstance(value, dict) else {}
