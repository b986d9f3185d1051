"""Nests keys that are flattened paths, as Gemini writes them: `stops[0].city`."""

import re
from typing import Any, NamedTuple

from proxy.core.model.findings import Findings, Repair
from proxy.core.read.lenient import MAX_DEPTH
from proxy.core.repair.symbols import case_matters
from tool_registry.budget import tick
from tool_registry.policy import Policy
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import Path, identity

_START = re.compile(r"[^.\[]++(?=[.\[])")
_STEP = re.compile(r"""(?:\A|\.)([^.\[\]]++)|\[([^.\[\]"']++)\]""")
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_SIGNED = re.compile(r"[-+]?\d++")


class Place(NamedTuple):
    """Where a key leads, in the schema's spelling, and what the value there may be."""

    steps: Path
    branches: list[Branch]


class _Members(dict[str | int, Any]):
    """Of an object or a list that is being built, as opposed to a value that the model wrote."""


class _Ambiguous(Exception):
    pass


def flattened_field(key: str, branch: Branch) -> str | None:
    """The declared object or list into which an undeclared key seems to lead."""
    start = _START.match(key)
    if start is None or not branch.lists_its_keys:
        return None
    for field in branch.fields_by_fold.get(fold(start[0]), ()):
        if any(inner.types & {"object", "array"} for inner in branch.child(field).branches()):
            return field
    return None


def place_of(key: str, parent: Branch) -> Place | None:
    """None unless the schema gives each step of the key one meaning."""
    steps: list[str | int] = []
    branches, at = [parent], 0
    while at < len(key):
        tick()
        found = _STEP.match(key, at)
        if found is None or len(steps) == MAX_DEPTH:
            return None
        word = found[1] or found[2]
        rest, at = key[at:].removeprefix("."), found.end()
        is_last = at == len(key)

        objects = [branch for branch in branches if "object" in branch.types]
        lists = [branch for branch in branches if "array" in branch.types]
        # The dots may be part of a name: of a declared one, or of any key in a map, as in `labels.example.com`.
        for branch in () if is_last else objects:
            dotted = (name for name in branch.fields if len(name) > len(word) and rest.startswith(name))
            if any(dotted) or not (branch.lists_its_keys or word in branch.fields):
                return None

        meanings: set[str | int] = set()
        if lists and _SIGNED.fullmatch(word):
            if not _INDEX.fullmatch(word):
                return None
            meanings.add(int(word))
        for branch in objects:
            if word in branch.fields or not branch.lists_its_keys:
                meanings.add(word)
            else:
                meanings.update(branch.fields_by_fold.get(fold(word), ()))
        if len(meanings) != 1:
            return None

        step = meanings.pop()
        if isinstance(step, int):
            positions = [branch.item(step) for branch in lists]
        elif case_matters(word, step) or (found[2] and word.isdigit()):
            return None  # `[0]` says list, where the schema says map.
        else:
            positions = [branch.child(step) for branch in objects if step in branch.fields or not branch.lists_its_keys]
        steps.append(step)
        branches = [branch for position in dict.fromkeys(positions) for branch in position.branches()]
    return Place(tuple(steps), branches)


def nested(
    value: dict[str, Any], keys: list[str], branch: Branch, policy: Policy, path: Path, findings: Findings
) -> dict[str, Any] | None:
    """The object with the flattened `keys` nested. None, and no findings, unless all of them have one reading."""
    root = _Members()
    try:
        for key in keys:
            place = place_of(key, branch)
            if place is None or policy.holds_critical((*path, *place.steps)):
                return None
            _put(root, place.steps, value[key])
        flattened = set(keys)
        others = {key: item for key, item in value.items() if key not in flattened}
        result: dict[str, Any] = _merged(others, _built(root))
    except _Ambiguous:
        return None
    findings += [Repair("flattened-path", "name", (*path, field)) for field in root]
    return result


def _put(members: _Members, steps: Path, item: Any) -> None:
    for step in steps[:-1]:
        members = members.setdefault(step, _Members())
        if not isinstance(members, _Members):
            raise _Ambiguous
    if steps[-1] in members:
        raise _Ambiguous
    members[steps[-1]] = item


def _built(members: Any) -> Any:
    tick()
    if not isinstance(members, _Members):
        return members
    if all(isinstance(step, str) for step in members):
        return {step: _built(item) for step, item in members.items()}
    # With a gap, or counted from 1, the indexes may be places in a list that the app already has.
    if members.keys() != set(range(len(members))):
        raise _Ambiguous
    return [_built(members[index]) for index in range(len(members))]


def _merged(written: Any, built: Any) -> Any:
    """Flattened keys may add fields to an object that was also written nested, and may change nothing in it."""
    tick()
    if not (isinstance(written, dict) and isinstance(built, dict)):
        if identity(written) != identity(built):
            raise _Ambiguous
        return written
    taken = set(map(fold, written))
    result = dict(written)
    for key, item in built.items():
        if key in written:
            result[key] = _merged(written[key], item)
        elif fold(key) in taken:
            raise _Ambiguous
        else:
            result[key] = item
    return result
