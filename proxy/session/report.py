"""What the app is told of toolmend's work: the reply's `usage`, and its `toolmend` field."""

from collections.abc import Sequence
from typing import Any

from proxy.config.app_settings import AppSettings
from proxy.core.decide.outcomes import CallEnd
from proxy.core.feedback.messages import approvals_as_json, fault_as_json, path_of
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Outcome
from proxy.dialects.envelope import Json
from proxy.dialects.usage import UsageFields, summed
from tool_registry.values import pointer

_WORST_FIRST: tuple[Outcome, ...] = (
    "denied",
    "held",
    "exhausted",
    "reprompted",
    "withdrawn",
    "invalid",
    "repaired",
    "valid",
    "unchecked",
)
_MAX_LISTED = 200
_MAX_FAULTS = 50


def shown_usage(usages: list[Json], kept: Json | None, fields: UsageFields, settings: AppSettings) -> Json | None:
    """`kept` is the usage of the last attempt that the app gets anything of."""
    if len(usages) < 2:
        return usages[0] if usages else None
    if settings.usage == "summed":
        return summed(usages)
    return fields.with_output_of(usages[0], (kept or usages[0]) if settings.usage == "kept" else summed(usages))


def report_on(
    ends: Sequence[CallEnd], attempts: int, usages: list[Json], healed: tuple[str, ...]
) -> tuple[Outcome | None, Json | None]:
    """The worst outcome, if any call was enforced; and the field, if toolmend stepped in."""
    enforced, outcomes, repairs = [], [], []
    for end in ends:
        if not end.is_enforced or end.source == "fallback":
            continue
        enforced.append(end)
        outcomes.append(end.outcome)
        last = end.tries[-1]
        if last.mode != "enforce" or end.outcome in ("exhausted", "withdrawn", "denied", "held"):
            continue
        for repair in last.verdict.repairs[:_MAX_LISTED]:
            # Where the arguments go out as they came, only the repairs of the call's name and form are made.
            if last.delivers_repairs or (repair.kind in ("name", "leaked") and not repair.path):
                repairs.append({"tool": last.name, "path": excerpt(pointer(repair.path), 200), "repair": repair.name})
    outcome = min(outcomes, key=_WORST_FIRST.index, default=None)
    approvals = approvals_as_json(end.tries[-1] for end in enforced)
    if not (repairs or healed or approvals) and outcome in ("invalid", "valid", "unchecked", None):
        return outcome, None

    faults, changed = [], []
    for end in enforced:
        for attempt, item in enumerate(end.tries, 1):
            for fault in item.verdict.faults[:_MAX_FAULTS]:
                faults.append({"tool": excerpt(item.name, 128), "attempt": attempt, **fault_as_json(fault)})
        changed += [{"tool": end.tries[-1].name, "path": path_of(change)} for change in end.changes]
    report = {
        "outcome": outcome or "unchecked",
        "attempts": attempts,
        "repairs": repairs[:_MAX_LISTED],
        "usage": summed(usages),
    }
    optional: dict[str, list[Any]] = {
        "faults": faults[:_MAX_FAULTS],
        "changed": changed[:_MAX_LISTED],
        "healed": list(healed),
    }
    optional["approvals"] = approvals[:_MAX_LISTED]
    return outcome, report | {key: entries for key, entries in optional.items() if entries}
