"""What the app is told of toolmend's work: the reply's `usage`, and its `toolmend` field."""

from collections.abc import Callable

from proxy.config.app_settings import AppSettings
from proxy.dialects import usage
from proxy.dialects.envelope import Json
from proxy.repair.excerpts import excerpt
from proxy.repair.feedback import fault_as_json
from proxy.repair.findings import Outcome
from proxy.session.call_history import CallHistory
from tool_registry.values import pointer

_WORST_FIRST: tuple[Outcome, ...] = ("denied", "exhausted", "reprompted", "withdrawn", "invalid", "repaired", "valid")
_MAX_LISTED = 200
_MAX_FAULTS = 50


def shown_usage(usages: list[Json], kept: Json | None, settings: AppSettings) -> Json | None:
    """`kept` is the usage of the last attempt that the app gets anything of."""
    if not usages:
        return None
    if len(usages) == 1:
        return usages[0]
    if settings.usage == "summed":
        return usage.summed(usages)
    if settings.usage == "kept":
        return usage.with_output_of(usages[0], kept or usages[0])
    return usage.as_one_request(usages)


def report_on(histories: list[CallHistory], attempts: int, usages: list[Json], healed: tuple[str, ...]) -> Json | None:
    """None if toolmend did not step in."""
    enforced = [history for history in histories if history.is_enforced]
    outcomes = {history.outcome for history in enforced}
    repairs = _gathered(_repairs_of, enforced)
    if not repairs and not healed and outcomes <= {"valid", "unchecked", "invalid"}:
        return None
    report: Json = {
        "outcome": outcome_of(enforced) or "unchecked",
        "attempts": attempts,
        "repairs": repairs[:_MAX_LISTED],
        "usage": usage.summed(usages),
    }
    if faults := _gathered(_faults_of, enforced):
        report["faults"] = faults[:_MAX_FAULTS]
    if changed := _gathered(_changes_of, enforced):
        report["changed"] = changed[:_MAX_LISTED]
    if healed:
        report["healed"] = list(healed)
    return report


def outcome_of(histories: list[CallHistory]) -> Outcome | None:
    """The worst. None with no enforced call."""
    outcomes = {history.outcome for history in histories if history.is_enforced}
    if not outcomes:
        return None
    return next((outcome for outcome in _WORST_FIRST if outcome in outcomes), "unchecked")


def _gathered(entries_of: Callable[[CallHistory], list[Json]], histories: list[CallHistory]) -> list[Json]:
    return [entry for history in histories for entry in entries_of(history)]


def _faults_of(history: CallHistory) -> list[Json]:
    return [
        {"tool": excerpt(item.name, 128), "attempt": attempt, **fault_as_json(fault)}
        for attempt, item in enumerate(history.tries, 1)
        for fault in item.verdict.faults[:_MAX_FAULTS]
    ]


def _changes_of(history: CallHistory) -> list[Json]:
    return [{"tool": history.last.name, "path": excerpt(pointer(item.path), 200)} for item in history.changed]


def _repairs_of(history: CallHistory) -> list[Json]:
    if history.outcome in ("exhausted", "withdrawn", "denied") or history.last.mode != "enforce":
        return []
    return [
        {"tool": history.last.name, "path": excerpt(pointer(repair.path), 200), "repair": repair.name}
        for repair in history.last.applied_repairs[:_MAX_LISTED]
    ]
