"""Says which earlier call each call of a retry is another try at. It reads values, so it runs under a budget."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from proxy.repair.check import check
from proxy.repair.differences import Change, Difference, difference, with_kept_fields
from proxy.repair.statements import Statement, statement_of
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall
from tool_registry.budget import tick
from tool_registry.values import UNDEFINED, dump


@dataclass(frozen=True)
class Pair:
    """`history` is a position among the histories, or None for a call that is new."""

    history: int | None
    difference: Difference
    is_repeat: bool = False
    """The call only says again what an accepted one said."""
    merged: str | None = None
    """The arguments with the faultless fields that the call left out."""
    knows_all_fields: bool = True
    """False if a field may have stood in the earlier call unread, or under a wrong key."""


class _Candidate(NamedTuple):
    position: int
    history: CallHistory
    earlier: Statement
    difference: Difference

    @property
    def was_accepted(self) -> bool:
        return self.history.baseline.passes

    @property
    def news(self) -> list[Change]:
        """What the call would change in it, and the model has not been told of."""
        changes = self.difference.changed + self.difference.added if self.was_accepted else self.difference.changed
        return [change for change in changes if not self.history.was_told(change)]

    @property
    def distance(self) -> tuple[int, int]:
        return len(self.news), -len(self.difference.agreed)


def pair_calls(calls: list[CheckedCall], histories: list[CallHistory]) -> list[Pair] | None:
    """A pair for each call. None if the retry has two readings, such as two calls for one that was rejected."""
    return _Pairing(calls, histories).pairs()


class _Pairing:
    def __init__(self, calls: list[CheckedCall], histories: list[CallHistory]) -> None:
        self._histories = histories
        self._holds_calls = any(history.last.passes for history in histories)
        self._earlier = [_statement_to_keep(history.baseline) for history in histories]
        self._said = {item: _statement(item) for item in calls}
        self._pairs: dict[CheckedCall, Pair] = {}
        self._taken: dict[int, CheckedCall] = {}

    def pairs(self) -> list[Pair] | None:
        candidates = {item: self._candidates(item) for item in self._said}
        for item, found in candidates.items():
            self._pair_if_repeat(item, found)
        nearest = {item: self._nearest(found) for item, found in candidates.items() if item not in self._pairs}
        for item in sorted(nearest, key=lambda item: nearest[item][0].distance if nearest[item] else (0, 0)):
            if not self._pair(item, nearest[item], candidates[item]):
                return None
        if any(self._may_change_another(item, found) for item, found in nearest.items()):
            return None
        return [self._pairs[item] for item in self._said]

    def _may_change_another(self, item: CheckedCall, nearest: list[_Candidate]) -> bool:
        """Whether it is just as near to another held call, whose old form would then go out."""
        chosen = self._pairs[item].history
        if chosen is None:
            return False
        rivals = [c for c in nearest if c.was_accepted and c.position not in self._taken]
        return any(rival.earlier.values != self._earlier[chosen].values for rival in rivals)

    def _candidates(self, item: CheckedCall) -> list[_Candidate]:
        found = []
        for position, history in enumerate(self._histories):
            tick()
            earlier = self._earlier[position]
            if history.takes_any_tool and self._may_replace(item, history.baseline):
                earlier = _statement_for(history.baseline, item)
            elif not item.has_tool_of(history.baseline):
                continue
            found.append(_Candidate(position, history, earlier, difference(earlier, self._said[item])))
        return found

    def _may_replace(self, item: CheckedCall, rejected: CheckedCall) -> bool:
        """Whether a call to another tool corrects the rejected one. Held calls go out on that, so it takes evidence."""
        if item.is_answer:
            return rejected.stands_for_reply
        if not self._holds_calls:
            return True
        if rejected.is_ruled_out or not rejected.name:
            return False
        if item.has_name_like(rejected):
            return True
        is_held_tool = any(item.has_tool_of(history.last) for history in self._histories if history.last.passes)
        return is_held_tool and bool(difference(_statement_for(rejected, item), self._said[item]).agreed)

    def _pair_if_repeat(self, item: CheckedCall, candidates: list[_Candidate]) -> None:
        repeated = [c for c in candidates if c.was_accepted and not (c.difference.changed or c.difference.added)]
        repeated = [c for c in repeated if item.passes and (c.history.last.passes or not c.difference.left_out)]
        if repeated:
            nearest = min(repeated, key=lambda c: (len(c.difference.left_out), c.position in self._taken))
            self._taken[nearest.position] = item
            self._pairs[item] = Pair(nearest.position, nearest.difference, is_repeat=True)

    def _nearest(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """The best, with any that are as good."""
        eligible = _eligible([candidate for candidate in candidates if candidate.position not in self._taken])
        best = min((candidate.distance for candidate in eligible), default=None)
        return [candidate for candidate in eligible if candidate.distance == best]

    def _pair(self, item: CheckedCall, nearest: list[_Candidate], candidates: list[_Candidate]) -> bool:
        free = [c for c in nearest if c.position not in self._taken]
        if not free:
            self._pairs[item] = Pair(None, Difference())
            return not any(self._is_surplus(item, c) for c in candidates)
        chosen = free[0]
        # With two earlier calls to draw the missing fields from, we would be choosing.
        if any(other.difference.left_out != chosen.difference.left_out for other in free):
            return False
        # What it would change is another call's own value, so it may as well be a second one made of that.
        paired = [other for other in nearest if other.position in self._taken]
        if any(change.path in other.difference.agreed for other in paired for change in chosen.news):
            return False
        self._taken[chosen.position] = item
        self._pairs[item] = _paired_with(chosen, self._said[item])
        return True

    def _is_surplus(self, item: CheckedCall, candidate: _Candidate) -> bool:
        """Whether the call would be a second one made of that earlier call."""
        if not candidate.history.baseline.name or candidate.history.baseline.stands_for_reply:
            return False
        return item.has_tool_of(self._taken.get(candidate.position, candidate.history.baseline))


def _paired_with(chosen: _Candidate, said: Statement) -> Pair:
    earlier, found = chosen.earlier, chosen.difference
    pair = Pair(chosen.position, found, knows_all_fields=earlier.is_whole and not earlier.undeclared)
    if not said.is_whole:
        return replace(pair, difference=replace(found, left_out=[]))
    if found.left_out and not earlier.may_be_cut:
        return replace(pair, merged=dump(with_kept_fields(said, found.left_out)))
    return pair


def _eligible(candidates: list[_Candidate]) -> list[_Candidate]:
    accepted = [candidate for candidate in candidates if candidate.was_accepted]
    if not accepted:
        same_tool = [candidate for candidate in candidates if not candidate.history.takes_any_tool]
        return same_tool or candidates
    # A rewording of an accepted call must not take a rejected one's place, or it would run twice.
    return accepted + [candidate for candidate in candidates if _is_no_rewording(candidate, accepted)]


def _is_no_rewording(candidate: _Candidate, accepted: list[_Candidate]) -> bool:
    return not candidate.was_accepted and all(_sets_apart(candidate, other) for other in accepted)


def _sets_apart(rejected: _Candidate, accepted: _Candidate) -> bool:
    """Whether the call differs from the accepted one in something that belongs to the rejected one."""
    changes = accepted.difference.changed + accepted.difference.added
    changes = [change for change in changes if _loosely(change.was) != _loosely(change.now)]
    if any(_belongs_to(rejected, change) for change in changes):
        return True
    if rejected.earlier.is_whole:
        return False
    # Of arguments that could not be read, only the text is left to go by.
    text = _loosely(rejected.history.baseline.call.arguments)
    written = any(change.now is not UNDEFINED and _loosely(change.now) in text for change in changes)
    return written or len(changes) > len(accepted.difference.agreed)


def _belongs_to(rejected: _Candidate, change: Change) -> bool:
    if rejected.earlier.is_within_free(change.path) or rejected.history.was_told(change):
        return True
    return any(path[: len(change.path)] == change.path for path in rejected.difference.agreed)


def _loosely(value: Any) -> str:
    return " ".join((value if isinstance(value, str) else dump(value)).casefold().split())


def _statement(item: CheckedCall) -> Statement:
    if item.custom_input is not None:
        return Statement({"input": item.custom_input})
    if item.call.opaque:
        return Statement(item.opaque_input)
    return statement_of(item.verdict, item.spec)


def _statement_to_keep(baseline: CheckedCall) -> Statement:
    """An accepted call would go out just as it is, so nothing in it is free to change."""
    statement = _statement(baseline)
    return replace(statement, free=frozenset()) if baseline.passes else statement


def _statement_for(rejected: CheckedCall, item: CheckedCall) -> Statement:
    """What a call to an unknown tool stated, read as a call to the tool that replaces it."""
    if item.spec is None or rejected.is_ruled_out or rejected.stands_for_reply:
        return Statement({}, is_whole=False)
    return statement_of(check(rejected.call.arguments, item.spec, rejected.call.untyped), item.spec)
