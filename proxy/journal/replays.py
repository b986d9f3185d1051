"""Checks a tool's journalled calls again, as the tool is and as a draft would have it."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from proxy.config.app_settings import AppSettings
from proxy.core.checker import Trial
from proxy.executor.checks import CheckExecutor
from proxy.executor.steps import in_steps
from proxy.journal.calls import count_calls, newest_calls
from proxy.journal.filters import CallFilter
from proxy.journal.rechecks import GAPS, Recorded, knowable, left_out, needs_of, recorded_in
from proxy.journal.window import Window, named_by
from tool_registry.apps import App
from tool_registry.catalog import catalog_of
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts
from tool_registry.tool import Tool

MAX_CALLS = 1000
_AT_ONCE = 25
_SECONDS = 8
_RESULTS = ("valid", "repaired", "reprompted", "denied", "held", "unchecked")
_REASONS: dict[Any, str] = GAPS | {
    "too-many": f"Only the newest {MAX_CALLS:,} calls are replayed.",
    "too-costly": "Checking them took more than the time allowed.",
}
_LACKS = {
    "history": "the conversation",
    "caller": "the caller",
    "limit": "a limit's entries",
    "service": "a service's answer",
}

Json = dict[str, Any]


class _Effect(NamedTuple):
    """`got` is the name and the arguments of the call that the app gets at once, if any."""

    result: str
    got: tuple[str, str] | None

    def is_the_same_as(self, other: "_Effect") -> bool:
        return self.got == other.got and (self.got is not None or self.result == other.result)

    def shown(self) -> Json:
        return {"result": self.result, "delivered": self.got and {"name": self.got[0], "arguments": self.got[1]}}


class _Move(NamedTuple):
    """With `unknown` rules, it is what would happen but for those."""

    call: Recorded
    before: _Effect
    after: _Effect
    unknown: Sequence[str] = ()


class Replay:
    def __init__(self, app: App, draft: Tool, settings: AppSettings) -> None:
        self._app, self._draft, self._settings = app, draft, settings
        self._live = catalog_of(app)
        self._drafted = self._live.with_draft(draft)
        self._knowable = knowable(self._live), knowable(self._drafted)

    def read(self, database: Database, window: Window) -> tuple[list[Recorded], Counter[str]]:
        """The calls to check, and why the others are skipped. Blocks."""
        with database.read() as connection:
            called = {named_by(row.tool)[0] for row in window.sums(connection, call_counts, ("tool",), ())}
            wanted = CallFilter(app=self._app.name, since=window.since, tools=self._reached(called))
            rows = newest_calls(connection, wanted, MAX_CALLS)
            total = count_calls(connection, wanted) if len(rows) == MAX_CALLS else len(rows)
            calls = recorded_in(connection, rows)
        skipped: Counter[str] = Counter(call.gap for call in calls if call.gap)
        return [call for call in calls if not call.gap], skipped + Counter({"too-many": total - len(rows)})

    async def run(self, calls: list[Recorded], skipped: Counter[str], executor: CheckExecutor) -> Json:
        deadline = time.monotonic() + _SECONDS
        moves: list[_Move] = []
        for start in range(0, len(calls), _AT_ONCE):
            if time.monotonic() < deadline:
                batch = calls[start : start + _AT_ONCE]
                moves += await in_steps(executor.run_slow, self._moves, batch, aside=asyncio.to_thread)
        skipped += Counter({"too-costly": len(calls) - len(moves)})
        return _summary(moves, skipped) | {"notes": self._notes(moves)}

    def _reached(self, called: set[str]) -> set[str]:
        """The journal's names for the tools that the draft applies to, or that its earlier version did."""
        name, catalogs = self._draft.name, (self._drafted, self._live)

        def is_reached(spelling: str) -> bool:
            return spelling == name or any(name in catalog.matching(spelling) for catalog in catalogs)

        # The journal names a tool with its namespace, and a registration need not.
        return {name} | {tool for tool in called if is_reached(tool) or is_reached(tool.rpartition(".")[2])}

    def _moves(self, calls: list[Recorded]) -> list[_Move]:
        return list(map(self._move, calls))

    def _move(self, call: Recorded) -> _Move:
        live, drafted = (call.tried_by(tools, self._settings) for tools in self._knowable)
        before, after = _effect_of(live), _effect_of(drafted)
        was_open = left_out(live, self._live, self._settings)
        is_open = left_out(drafted, self._drafted, self._settings)
        # A denial stands, whatever other rules would say.
        if is_open and after.result != "denied":
            if is_open != was_open or before != after:
                return _Move(call, before, after, [rule.name for rule in is_open])
            # The same rules would meet the same call.
            return _Move(call, _as_recorded(call), _as_recorded(call))
        return _Move(call, _as_recorded(call, before) if was_open and before.result != "denied" else before, after)

    def _notes(self, moves: list[_Move]) -> list[str]:
        unknown, notes = {name for move in moves for name in move.unknown}, []
        for rule in (rule for entry in self._drafted.tools.values() for rule in entry.tool.conditions):
            if rule.name in unknown and (needs := needs_of(rule)):
                lacked = " and ".join(_LACKS[need] for need in sorted(needs))
                notes.append(f"The rule {rule.name} needs {lacked}, which the journal does not keep.")
        in_shadow = [rule.name for rule in self._draft.conditions if rule.is_shadow]
        return list(dict.fromkeys(notes)) + [
            f"The rule {name} is in shadow, so it changes no outcome." for name in in_shadow
        ]


def _effect_of(trial: Trial) -> _Effect:
    outcome = trial.item.verdict.outcome
    got = (trial.delivered.name, trial.delivered.arguments) if trial.delivered else None
    if trial.item.mode != "enforce":
        return _Effect("observed", got)
    return _Effect("reprompted" if outcome == "invalid" else outcome, got)


def _as_recorded(call: Recorded, otherwise: _Effect | None = None) -> _Effect:
    """What the rules made of it at the time. If none stopped it, `otherwise` says what else became of it."""
    row, first = call.row, call.first
    if row.mode == "enforce" and row.outcome in ("denied", "held") and len(json.loads(row.arguments)) == 1:
        return _Effect(row.outcome, None)
    if row.mode == "enforce" and any(fault["kind"] == "rule" for fault in first["faults"]):
        return _Effect("reprompted", None)
    if otherwise:
        return otherwise
    if first["faults"]:
        return _Effect("reprompted", None)
    return _Effect("valid" if first["final"] == first["raw"] else "repaired", (row.tool, first["final"]))


def _summary(moves: list[_Move], skipped: Counter[str]) -> Json:
    known = [move for move in moves if not move.unknown]
    differing = [move for move in known if not move.before.is_the_same_as(move.after)]
    unpredictable = [move for move in moves if move.unknown]
    return {
        "total": len(moves) + skipped.total(),
        "replayed": len(known),
        "before": dict.fromkeys(_RESULTS, 0) | Counter(move.before.result for move in known),
        "after": dict.fromkeys(_RESULTS, 0) | Counter(move.after.result for move in known),
        "changes": _grouped(differing),
        "differences": [
            {"id": call.row.request_id, "tool": call.row.tool, "sent": call.first["raw"][:2000]}
            | {"before": before.shown(), "after": after.shown()}
            for call, before, after, _ in differing
        ],
        "unpredictable": len(unpredictable),
        "possible_changes": _grouped([move for move in unpredictable if not move.before.is_the_same_as(move.after)]),
        "skipped": [{"reason": why, "calls": calls, "explanation": _REASONS[why]} for why, calls in skipped.items()],
    }


def _grouped(moves: list[_Move]) -> list[Json]:
    ids = defaultdict(list)
    for move in moves:
        ids[move.before.result, move.after.result].append(move.call.row.request_id)
    return [{"from": a, "to": b, "calls": len(own), "examples": own[:5]} for (a, b), own in ids.items()]
