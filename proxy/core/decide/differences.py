"""How a later try at a call differs from an earlier one, in the fields that had no fault."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from proxy.core.check.statements import Statement
from tool_registry.budget import tick
from tool_registry.policy import Policy, dotted
from tool_registry.values import UNDEFINED, Path, identity, members_of


class Change(NamedTuple):
    """`was` is UNDEFINED for a field that is added, and `now` for one that is left out."""

    path: Path
    was: Any
    now: Any


@dataclass
class _Difference:
    changed: list[Change] = field(default_factory=list)
    """With the fields that are left out."""
    added: list[Change] = field(default_factory=list)
    corrected: list[Change] = field(default_factory=list)
    """The new values of the fields that were free to change."""
    agreed: int = 0


def changes_between(earlier: Statement, later: Statement, policy: Policy) -> tuple[list[Change], int]:
    """What goes beyond a correction, and the number of values that are the same."""
    found = _Difference()
    for key, was, now in _side_by_side(earlier.values, later.values):
        _compare(was, now, (key,), earlier, found)
    # What is missing from broken JSON may stand after the damage.
    changes = [change for change in found.changed if later.is_whole or change.now is not UNDEFINED]
    # A correction may add a field, but not a critical one, unless that may have been there unread or misnamed.
    if changes or not earlier.has_faults:
        changes += found.added
    elif earlier.is_whole and not earlier.undeclared:
        changes += [change for change in found.added if policy.holds_critical(change.path)]
    for corrected in found.corrected:
        changes += _critical_changes_within(corrected, policy)
    return changes, found.agreed


def _compare(was: Any, now: Any, path: Path, earlier: Statement, found: _Difference) -> None:
    tick()
    if earlier.is_free(path):
        found.corrected.append(Change(path, was, now))
    elif was is UNDEFINED:
        found.added.append(Change(path, was, now))
    elif now is UNDEFINED:
        if _holds_faultless(was, path, earlier):
            found.changed.append(Change(path, was, now))
    elif pairs := _side_by_side(was, now):
        for step, inner_was, inner_now in pairs:
            _compare(inner_was, inner_now, (*path, step), earlier, found)
    elif identity(was) == identity(now):
        found.agreed += 1
    elif earlier.may_be_cut and isinstance(was, str) and isinstance(now, str) and now.startswith(was):
        found.corrected.append(Change(path, was, now))
    else:
        found.changed.append(Change(path, was, now))


def _side_by_side(was: Any, now: Any) -> list[tuple[str | int, Any, Any]]:
    """The members of two objects, or of two lists of one length. Other values are compared whole."""
    if isinstance(was, dict) and isinstance(now, dict):
        return [(key, was.get(key, UNDEFINED), now.get(key, UNDEFINED)) for key in was | now]
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return [(index, item, now[index]) for index, item in enumerate(was)]
    return []


def _holds_faultless(value: Any, path: Path, earlier: Statement) -> bool:
    if earlier.is_free(path):
        return False
    if members := members_of(value):
        return any(_holds_faultless(item, (*path, step), earlier) for step, item in members)
    # An empty object may have lacked a required field.
    return not any(free[: len(path)] == path for free in earlier.free)


def _critical_changes_within(corrected: Change, policy: Policy) -> list[Change]:
    """A fault of a whole list or object lets the model drop its items, but not bring new critical values."""
    path = corrected.path
    if policy.is_critical(path) or not policy.holds_critical(path) or not isinstance(corrected.was, dict | list):
        return []
    known = {(dotted(at), identity(value)) for at, value in _critical_values(corrected.was, path, policy)}
    now = _critical_values(corrected.now, path, policy)
    return [Change(at, UNDEFINED, value) for at, value in now if (dotted(at), identity(value)) not in known]


def _critical_values(value: Any, path: Path, policy: Policy) -> Iterator[tuple[Path, Any]]:
    if policy.is_critical(path):
        yield path, value
    elif policy.holds_critical(path):
        for step, item in members_of(value):
            yield from _critical_values(item, (*path, step), policy)
