"""Compares a retry with one earlier reply. The result is questions for the model: no value passes between the two.

It reads values, so it runs under a budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from proxy.core.check.arguments import check
from proxy.core.check.statements import UNREAD, Statement, glued_objects, statement_of
from proxy.core.decide.differences import Change, changes_between
from proxy.core.model.checked import Checked, CheckedCall, FaultyReply
from proxy.core.model.contract import compiled
from proxy.core.model.excerpts import excerpt, shown
from proxy.core.model.findings import Fault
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


def compare_all(replies: list[Sequence[Checked]], retry: Sequence[Checked]) -> list[Comparison]:
    return [_compare(reply, retry) for reply in replies]


def _compare(reply: Sequence[Checked], retry: Sequence[Checked]) -> Comparison:
    # A reply that was wrong as a whole may have held any calls.
    if any(isinstance(item, FaultyReply) for item in (*reply, *retry)):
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
        if index not in by_earlier and not _may_be_left_out(item):
            call = f"{excerpt(item.name, 64)} {excerpt(item.verdict.arguments, 200)}"
            found.differences.append(Difference(len(retry) - 1, Fault("changed", "call-left-out", detail=call)))

    # A call that a rule wants preceded by look-ups may give way to any number of them.
    over_limit = {match.earlier for match in by_earlier.values() if match.broke_a_limit}
    gives_way = any(was.broke_a_limit and not _may_be_left_out(item) for item, was in zip(earlier, stated, strict=True))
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


def _may_be_left_out(item: Checked) -> bool:
    """Whether the model was told to do without it: for the prompt's limits, or until a look-up has run."""
    return any(fault.kind == "choice" or fault.is_about_history for fault in item.verdict.faults)


def _unglued(item: Checked) -> list[Checked]:
    if not isinstance(item, CheckedCall) or item.call.fault or (item.spec and item.verdict.repaired is not None):
        return [item]
    texts = glued_objects(item.sent)
    if len(texts) < 2:
        return [item]
    pieces: list[Checked] = []
    for text in texts:
        verdict = check(text, item.spec) if item.spec else replace(item.verdict, arguments=text)
        pieces.append(replace(item, sent=text, verdict=verdict))
    return pieces


def _candidates(earlier: list[Checked], stated: list[Statement], retry: Sequence[Checked]) -> list[_Match]:
    """Each pair that may be two tries at one call: to one tool, or else after a call that needed another tool."""
    statements = list(map(_statement, retry))
    matches = []
    for (index, before), (position, item) in product(enumerate(earlier), enumerate(retry)):
        was = stated[index]
        is_another_tool = (type(item), item.tool, item.name) != (type(before), before.tool, before.name)
        if is_another_tool:
            if not (isinstance(item, CheckedCall) and isinstance(before, CheckedCall) and before.needs_another_tool):
                continue
            # What a call to an unknown tool stated, read as a call to the tool that replaces it.
            was = UNREAD
            if item.spec and not (before.is_ruled_out or before.call.fault):
                was = statement_of(check(before.sent, item.spec, before.call.untyped), item.spec)

        changes, agreed = changes_between(was, statements[position], item.policy)
        changes_critical = any(item.policy.holds_critical(change.path) for change in changes)
        distance = _Distance(is_another_tool, changes_critical, len(changes), -agreed)
        matches.append(_Match(distance, abs(index - position), index, position, changes, was.broke_a_limit))
    return matches


def _statement(item: Checked) -> Statement:
    if isinstance(item, CheckedCall):
        if item.call.fault:
            return UNREAD
        if item.custom_input is not None:
            return Statement({"input": item.custom_input})
        if item.call.opaque:
            return Statement(item.call.opaque_input or {})
    return statement_of(item.verdict, item.spec)


def _as_fault(change: Change, item: Checked) -> Fault:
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
