"""Compares a retry with one earlier reply. The result is questions for the model: no value passes between the two.

It reads values, so it runs under a budget.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from proxy.repair.check import check
from proxy.repair.contract import compiled
from proxy.repair.differences import Change, changes_between
from proxy.repair.excerpts import excerpt, shown
from proxy.repair.findings import Fault
from proxy.repair.statements import UNREAD, Statement, glued_objects, statement_of
from proxy.session.calls import CheckedCall
from tool_registry.values import UNDEFINED

_MAX_CHANGES = 200


class Difference(NamedTuple):
    """`position` is that of the retry's call whose result tells the model of it."""

    position: int
    fault: Fault


@dataclass
class Comparison:
    successors: dict[int, int] = field(default_factory=dict)
    """For the position of an earlier call, that of the retry's call which is most like it."""
    differences: list[Difference] = field(default_factory=list)


class _Distance(NamedTuple):
    """How unlike two calls are, the weightiest sign first."""

    is_another_tool: bool
    changes_critical: bool
    changes: int
    minus_agreed: int


class _Match(NamedTuple):
    distance: _Distance
    places_apart: int
    earlier: int
    later: int
    changes: list[Change]
    broke_a_limit: bool


def compare_all(replies: list[list[CheckedCall]], retry: list[CheckedCall]) -> list[Comparison]:
    return [_compare(reply, retry) for reply in replies]


def _compare(reply: list[CheckedCall], retry: list[CheckedCall]) -> Comparison:
    # A reply that was wrong as a whole may have held any calls.
    if any(item.stands_for_reply for item in (*reply, *retry)):
        return Comparison({0: 0})
    pieces = [(position, piece) for position, item in enumerate(reply) for piece in _unglued(item)]
    earlier = [piece for _, piece in pieces]

    stated = list(map(_statement, earlier))
    candidates = _candidates(earlier, stated, retry)
    by_earlier: dict[int, _Match] = {}
    by_later: dict[int, _Match] = {}
    for match in sorted(candidates, key=lambda match: (match.distance, match.places_apart)):
        if match.earlier not in by_earlier and match.later not in by_later:
            by_earlier[match.earlier] = by_later[match.later] = match

    found = Comparison()
    for index, match in sorted(by_earlier.items()):
        found.successors.setdefault(pieces[index][0], match.later)
        for change in match.changes[:_MAX_CHANGES]:
            found.differences.append(Difference(match.later, _as_fault(change, retry[match.later])))

    # A retry that keeps none of the calls has changed course, and owes them nothing.
    for index, item in enumerate(earlier if by_earlier else ()):
        if index not in by_earlier and not item.may_be_left_out:
            call = f"{excerpt(item.name, 64)} {excerpt(item.verdict.arguments, 200)}"
            found.differences.append(Difference(len(retry) - 1, Fault("changed", "call-left-out", detail=call)))

    # A call that a rule wants preceded by look-ups may give way to any number of them.
    over_limit = {match.earlier for match in by_earlier.values() if match.broke_a_limit}
    gives_way = any(was.broke_a_limit and not item.may_be_left_out for item, was in zip(earlier, stated, strict=True))
    has_more_calls = len(retry) > len(earlier)
    for position in range(len(retry)):
        if own := by_later.get(position):
            # It may have taken another call's place, and yet be the 400 of a refused 900.
            rivals = [match for match in candidates if match.later == position and match.earlier in over_limit]
            is_split = bool(own.changes) and any(match.distance < own.distance for match in rivals)
        else:
            is_split = bool(over_limit) or (gives_way and has_more_calls)
        if is_split or (own is None and has_more_calls):
            found.differences.append(Difference(position, Fault("changed", "split" if is_split else "extra-call")))
    return found


def _unglued(item: CheckedCall) -> list[CheckedCall]:
    is_one_call = item.is_answer or item.call.fault or (item.spec and item.verdict.readable is not None)
    texts = [] if is_one_call else glued_objects(item.call.arguments)
    if len(texts) < 2:
        return [item]
    pieces = []
    for text in texts:
        verdict = check(text, item.spec) if item.spec else replace(item.verdict, arguments=text)
        pieces.append(replace(item, call=replace(item.call, arguments=text), verdict=verdict))
    return pieces


def _candidates(earlier: list[CheckedCall], stated: list[Statement], retry: list[CheckedCall]) -> list[_Match]:
    """Each pair that may be two tries at one call: to one tool, or else after a call that needed another tool."""
    statements = list(map(_statement, retry))
    matches = []
    for index, before in enumerate(earlier):
        for position, item in enumerate(retry):
            is_another_tool = not item.has_tool_of(before)
            if is_another_tool and (item.is_answer or not before.needs_another_tool):
                continue
            was = _statement_for(item, before) if is_another_tool else stated[index]
            changes, agreed = changes_between(was, statements[position], item.policy)
            changes_critical = any(item.policy.holds_critical(change.path) for change in changes)
            distance = _Distance(is_another_tool, changes_critical, len(changes), -agreed)
            matches.append(_Match(distance, abs(index - position), index, position, changes, was.broke_a_limit))
    return matches


def _statement(item: CheckedCall) -> Statement:
    if item.call.fault:
        return UNREAD
    if item.custom_input is not None:
        return Statement({"input": item.custom_input})
    if item.call.opaque:
        return Statement(item.opaque_input)
    return statement_of(item.verdict, item.spec)


def _statement_for(item: CheckedCall, misnamed: CheckedCall) -> Statement:
    """What a call to an unknown tool stated, read as a call to the tool that replaces it."""
    if item.spec is None or misnamed.is_ruled_out or misnamed.call.fault:
        return UNREAD
    return statement_of(check(misnamed.call.arguments, item.spec, misnamed.call.untyped), item.spec)


def _as_fault(change: Change, item: CheckedCall) -> Fault:
    was = None if change.was is UNDEFINED else shown(change.was)
    now = None if change.now is UNDEFINED else shown(change.now)
    if item.policy.holds_critical(change.path):
        code = "must-stay" if was else "must-stay-out"
    elif was and now:
        code = "changed"
    else:
        code = "left-out" if was else "added"
    dotted = compiled(item.spec).field_of(change.path) if item.spec else "*"
    return Fault("changed", code, change.path, was or "", now, dotted)
