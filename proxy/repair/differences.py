"""How a later try at a call differs from an earlier one, in the fields that had no fault."""

import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from proxy.repair.statements import Statement, value_at
from tool_registry.budget import tick
from tool_registry.values import UNDEFINED, Path, identity


class Change(NamedTuple):
    """`was` is UNDEFINED for a field that is added, and `now` for one that is left out."""

    path: Path
    was: Any
    now: Any


@dataclass
class Difference:
    changed: list[Change] = field(default_factory=list)
    left_out: list[Change] = field(default_factory=list)
    added: list[Change] = field(default_factory=list)
    agreed: list[Path] = field(default_factory=list)
    corrected: list[Change] = field(default_factory=list)
    """The new values of the fields that were free to change."""


def difference(earlier: Statement, later: Statement) -> Difference:
    found = Difference()
    for key, was, now in _side_by_side(earlier.values, later.values):
        _compare(was, now, (key,), earlier, found)
    return found


def with_kept_fields(later: Statement, left_out: list[Change]) -> dict[str, Any]:
    values = copy.deepcopy(later.values)
    for change in left_out:
        value_at(values, change.path[:-1])[change.path[-1]] = change.was
    return values


def _compare(was: Any, now: Any, path: Path, earlier: Statement, found: Difference) -> None:
    tick()
    if earlier.is_free(path):
        found.corrected.append(Change(path, was, now))
    elif was is UNDEFINED:
        found.added.append(Change(path, was, now))
    elif now is UNDEFINED:
        _note_left_out(was, path, earlier, found)
    elif pairs := _side_by_side(was, now):
        for step, inner_was, inner_now in pairs:
            _compare(inner_was, inner_now, (*path, step), earlier, found)
    elif identity(was) == identity(now):
        found.agreed.append(path)
    elif earlier.may_be_cut and _continues(was, now):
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


def _continues(was: Any, now: Any) -> bool:
    return isinstance(was, str) and isinstance(now, str) and now.startswith(was)


def _note_left_out(was: Any, path: Path, earlier: Statement, found: Difference) -> None:
    if _holds_free(was, path, earlier):
        # Its faultless part alone is nothing that the model ever sent.
        if _holds_faultless(was, path, earlier):
            found.changed.append(Change(path, was, UNDEFINED))
    else:
        found.left_out.append(Change(path, was, UNDEFINED))


def _holds_free(value: Any, path: Path, earlier: Statement) -> bool:
    if any(free[: len(path)] == path for free in earlier.free):
        return True
    return earlier.is_free(path) or any(_holds_free(item, (*path, step), earlier) for step, item in members_of(value))


def _holds_faultless(value: Any, path: Path, earlier: Statement) -> bool:
    if earlier.is_free(path):
        return False
    if not isinstance(value, dict | list):
        return True
    return any(_holds_faultless(item, (*path, step), earlier) for step, item in members_of(value))


def members_of(value: Any) -> list[tuple[str | int, Any]]:
    tick()
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []
