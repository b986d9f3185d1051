"""Holds a new try at a call to what the earlier ones got right: what had no fault stays."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from proxy.repair.contract import compiled
from proxy.repair.differences import Change, members_of
from proxy.repair.excerpts import shown
from proxy.repair.findings import Fault, Repair
from proxy.session.call_history import CallHistory, Changed
from proxy.session.calls import CheckedCall
from proxy.session.commands import Steps
from proxy.session.pairing import Pair
from proxy.session.verdicts import check_arguments
from tool_registry.tool import Policy, dotted
from tool_registry.values import UNDEFINED, Path, identity

_MAX_CHANGES = 200


def add_try(history: CallHistory, item: CheckedCall, pair: Pair) -> Steps[None]:
    changes = _changes(history, item, pair)
    left_out = pair.difference.left_out
    # Once the model has changed something, its new values are never mixed with the old.
    may_mix = not (changes or history.told or history.takes_any_tool)
    merged = (yield from _with_kept_fields(item, pair.merged, left_out)) if pair.merged and may_mix else None
    if merged:
        item = merged
    else:
        changes += left_out
    faults = [fault for change in changes if (fault := _objection(change, history, item))]
    if faults:
        questioned = item.with_faults([*item.verdict.faults, *faults[:_MAX_CHANGES]])
        history.question(replace(questioned, is_left_to_agent=False), changes)
    else:
        history.accept(item, [Changed(change.path, _field(change.path, item)) for change in changes])


def _changes(history: CallHistory, item: CheckedCall, pair: Pair) -> list[Change]:
    """A field that is only added is the model's to add, unless more speaks against that."""
    found, policy = pair.difference, item.policy
    hidden = [change for corrected in found.corrected for change in _critical_changes_within(corrected, policy)]
    if history.baseline.passes or found.changed or found.left_out:
        return found.changed + found.added + hidden
    if not pair.knows_all_fields:
        return hidden
    return [change for change in found.added if policy.holds_critical(change.path)] + hidden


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


def _with_kept_fields(item: CheckedCall, merged: str, left_out: list[Change]) -> Steps[CheckedCall | None]:
    """None if those fields don't go with the rest of the call."""
    verdicts = yield from check_arguments(
        [replace(item, call=replace(item.call, arguments=merged, untyped=frozenset()))]
    )
    own_faults = [fault for fault in item.verdict.faults if fault.kind == "choice"]
    if not verdicts or (verdicts[0].faults and not item.verdict.faults):
        return None
    kept = [Repair("kept-field", "missing", change.path, _field(change.path, item)) for change in left_out]
    sure = [repair for repair in item.verdict.repairs if repair.kind != "missing"]
    verdict = replace(verdicts[0], repairs=[*sure, *kept, *verdicts[0].repairs], faults=verdicts[0].faults + own_faults)
    return replace(item, verdict=verdict)


def _objection(change: Change, history: CallHistory, item: CheckedCall) -> Fault | None:
    was = None if change.was is UNDEFINED else shown(change.was)
    now = None if change.now is UNDEFINED else shown(change.now)
    if item.policy.holds_critical(change.path):
        code = "must-stay" if was else "must-stay-out"
    # An answer runs nothing, and a model rewords it each time that it writes it.
    elif history.was_told(change) or item.is_answer:
        return None
    elif was and now:
        code = "changed"
    else:
        code = "left-out" if was else "added"
    return Fault("changed", code, change.path, was or "", now, _field(change.path, item))


def _field(path: Path, item: CheckedCall) -> str:
    return compiled(item.spec).field_of(path) if item.spec else "*"


def question_held_calls(histories: list[CallHistory], unpaired: list[CheckedCall]) -> None:
    """A call that could not be paired may be a held one, changed. The held one then has to be sent again."""
    for history in histories:
        held = history.last
        kin = [item for item in unpaired if item.has_name_like(held)] if held.passes else []
        if kin and all(item.verdict.arguments != held.verdict.arguments for item in kin):
            history.question(replace(held.with_fault(Fault("changed", "restate")), is_left_to_agent=False), [])
