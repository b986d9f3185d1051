"""Holds a new try at a call to what the earlier ones got right: what had no fault stays."""

from dataclasses import replace

from proxy.repair.contract import compiled
from proxy.repair.differences import Change
from proxy.repair.excerpts import shown
from proxy.repair.findings import Fault, Repair
from proxy.session.calls import CallHistory, Changed, CheckedCall
from proxy.session.commands import Steps
from proxy.session.pairing import Pair
from proxy.session.verdicts import check_arguments
from tool_registry.values import UNDEFINED, Path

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
        history.question(item.with_faults([*item.verdict.faults, *faults[:_MAX_CHANGES]]), changes)
    else:
        history.accept(item, [Changed(change.path, _field(change.path, item)) for change in changes])


def _changes(history: CallHistory, item: CheckedCall, pair: Pair) -> list[Change]:
    """A field that is only added is the model's to add, unless more speaks against that."""
    found = pair.difference
    if history.baseline.passes or found.changed or found.left_out:
        return found.changed + found.added
    # Beside a key that was misspelt or could not be read, the field may have been there all along.
    was_misplaced = any(change.now is UNDEFINED for change in found.corrected)
    if was_misplaced or not pair.knows_all_fields:
        return []
    return [change for change in found.added if item.policy.holds_critical(change.path)]


def _with_kept_fields(item: CheckedCall, merged: str, left_out: list[Change]) -> Steps[CheckedCall | None]:
    """None if those fields don't go with the rest of the call."""
    verdicts = yield from check_arguments(
        [replace(item, call=replace(item.call, arguments=merged, untyped=frozenset()))]
    )
    own_faults = [fault for fault in item.verdict.faults if fault.kind in ("leaked", "choice")]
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
    elif history.was_told(change):
        return None
    elif was and now:
        code = "changed"
    else:
        code = "left-out" if was else "added"
    return Fault("changed", code, change.path, was or "", now, _field(change.path, item))


def _field(path: Path, item: CheckedCall) -> str:
    return compiled(item.spec).field_of(path) if item.spec else "*"
