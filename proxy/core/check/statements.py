"""What a model stated in one try at a call: its values, and which of them it is free to change."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec, compiled
from proxy.core.model.findings import CUT_OFF, FILLED_IN, MAX_CALLS, Verdict
from proxy.core.read.lenient import Cut, Reader, Unreadable, object_in
from tool_registry.budget import tick
from tool_registry.policy import Rule
from tool_registry.schema.positions import SchemaPosition
from tool_registry.values import Path, dump


@dataclass(frozen=True)
class Statement:
    """`values` have their sure repairs, but no defaults: those are not the model's word.

    `free` are the paths that had a fault, or that the schema does not declare.
    """

    values: dict[str, Any]
    free: frozenset[Path] = frozenset()
    is_whole: bool = True
    """False if only the start of the arguments could be read."""
    undeclared: frozenset[Path] = frozenset()
    may_be_cut: bool = False
    """A server closed what the limit cut, and may have sorted the keys: any text may have had more to come."""
    has_faults: bool = False
    broke_a_limit: bool = False
    """A bound of the schema, or a rule."""

    def is_free(self, path: Path) -> bool:
        if not self.free:
            return False
        # A rule names the items of a list as `*`.
        starred = tuple("*" if isinstance(step, int) else step for step in path)
        return path in self.free or starred in self.free


UNREAD = Statement({}, is_whole=False, has_faults=True)


def statement_of(verdict: Verdict, spec: ToolSpec | None) -> Statement:
    values = object_in(verdict.repaired)
    if values is None:
        return _statement_of_start(verdict, spec)
    for repair in reversed(verdict.repairs):
        if repair.name in FILLED_IN:
            _remove(values, repair.path)
    if spec is None:
        return Statement(values)

    faults = verdict.faults_of_values
    for fault in faults:
        if fault.code == "nested-arguments" and isinstance(inner := values.get(str(fault.path[0])), dict):
            return replace(statement_of(check(dump(inner), spec), spec), has_faults=True)

    # A call with no fault would have gone out just as it is, so nothing in it is free to change.
    undeclared = frozenset(_undeclared(values, [compiled(spec).root], ()))
    if not faults:
        return Statement(values, undeclared=undeclared)

    free: set[Path] = set()
    for fault in faults:
        if fault.path:
            free.add(fault.path)
        elif fault.rule and isinstance(fault.rule.test, Rule):
            free.update(fault.rule.test.expression.fields)
        elif fault.rule:
            # A call that is repeated too often, or that a validator refuses as a whole, has to differ somewhere.
            free.update((key,) for key in values if not spec.policy.holds_critical((key,)))
    broke_a_limit = any(fault.kind in ("range", "rule") or fault.rule for fault in faults)
    return Statement(values, undeclared | free, undeclared=undeclared, has_faults=True, broke_a_limit=broke_a_limit)


def glued_objects(arguments: str) -> list[str]:
    """The objects of `{…}{…}` or `[{…}, {…}]`, which is how some servers run several calls together."""
    reader = Reader(arguments, past_comments=True)
    objects: list[str] = []
    with suppress(Unreadable):
        reader.take("[")
        while len(objects) < MAX_CALLS and reader.peek() == "{":
            start = reader.at
            reader.value()
            objects.append(arguments[start : reader.at])
            reader.take(",")
    return objects


def _statement_of_start(verdict: Verdict, spec: ToolSpec | None) -> Statement:
    """Broken JSON may still begin with `"dry_run": true`, and a comment takes no value back."""
    if spec is None or not any(fault.kind in ("syntax", "truncated") for fault in verdict.faults):
        return UNREAD
    whole = object_in(verdict.arguments, past_comments=True)
    may_be_cut = CUT_OFF in verdict.faults and whole is not None
    start = whole if whole and not may_be_cut else _leading_members(verdict.arguments)
    stated = statement_of(check(dump(start), spec), spec) if start else UNREAD
    if may_be_cut:
        stated = replace(stated, broke_a_limit=statement_of(check(dump(whole), spec), spec).broke_a_limit)
    return replace(stated, is_whole=False, may_be_cut=may_be_cut, has_faults=True)


def _leading_members(text: str) -> dict[str, Any]:
    """The members that a further key follows. The last one may be where the damage began."""
    reader = Reader(text, past_comments=True)
    complete: dict[str, Any] = {}
    last: dict[str, Any] = {}
    try:
        if reader.peek() == "{":
            for _ in reader.entries("}"):
                key = reader.key()
                complete |= last
                if key in complete:
                    del complete[key]
                    return complete
                last = {key: reader.value(1)}
    except Cut:
        was_cut_after_comma = text.rstrip().endswith(",") and object_in(text + "}") is not None
        return complete | last if was_cut_after_comma else complete
    except Unreadable as error:
        return {} if error.code == "escapes" else complete
    # Of two different objects, neither is the model's word.
    return {} if "{" in text[reader.at :] else complete


def _undeclared(value: Any, positions: list[SchemaPosition], path: Path) -> Iterator[Path]:
    if not isinstance(value, dict | list):
        return
    tick()
    branches = [branch for position in positions for branch in position.branches(value)]
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _undeclared(item, [branch.item(index) for branch in branches], (*path, index))
        return

    objects = [branch for branch in branches if "object" in branch.types]
    for key, item in value.items():
        if objects and all(branch.lists_its_keys and not branch.declares(key) for branch in objects):
            yield (*path, key)
        else:
            yield from _undeclared(item, list(dict.fromkeys(branch.child(key) for branch in objects)), (*path, key))


def _remove(value: Any, path: Path) -> None:
    for step in path[:-1]:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return
    if isinstance(value, dict):
        value.pop(path[-1], None)
