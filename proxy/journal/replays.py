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
from proxy.journal.rechecks import GAPS, Recorded, applying_to, knowable, left_out, needs_of, recorded_in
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
_AT_ONCE_RESULTS = {"valid", "repaired", "unchecked", "observed"}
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
    """`got` is the name and the arguments of the call that the app gets, if any."""

    result: str
    got: tuple[str, str] | None = None
    is_error: bool = False

    def is_the_same_as(self, other: "_Effect") -> bool:
        both_at_once = {self.result, other.result} <= _AT_ONCE_RESULTS
        return self[1:] == other[1:] and (both_at_once or self.result == other.result)

    def shown(self) -> Json:
        delivered = self.got and {"name": self.got[0], "arguments": self.got[1]}
        return {"result": self.result, "delivered": delivered, "error": self.is_error}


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
            calls = recorded_in(connection, rows, with_siblings=True)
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
        before, after = (_effect_of(call.tried_by(tools, self._settings)) for tools in self._knowable)
        was_open, is_open = (left_out(call.tools, tools, self._settings) for tools in (self._live, self._drafted))
        # A denial stands, whatever other rules would say.
        is_before_known, is_after_known = (
            not rules or effect.result == "denied" for rules, effect in ((was_open, before), (is_open, after))
        )
        recorded = _as_recorded(call, before) if self._met_the_live_policy(call) else None
        if is_open and is_open == was_open and before == after:
            # The same rules would meet the same call.
            return _Move(call, recorded or before, recorded or before)
        if is_after_known and (known := before if is_before_known else recorded):
            return _Move(call, known, after)
        return _Move(call, before, after, [rule.name for rule in (*is_open, *was_open)])

    def _met_the_live_policy(self, call: Recorded) -> bool:
        row, tool = call.row, applying_to(call.row.tool, self._live, self._settings)
        if tool is None or row.mode != "enforce":
            return False
        parts = [self._live.tools[part.name] for part in tool.registrations]
        is_as_old = all(part.version == row.tool_version or (part.updated_at or 0) <= row.at for part in parts)
        broken = {(rule["policy"], rule["rule"]) for rule in json.loads(row.details or "{}").get("broken_rules", ())}
        return is_as_old and broken <= {(rule.policy, rule.name) for rule in tool.conditions}

    def _notes(self, moves: list[_Move]) -> list[str]:
        unknown, notes = {name for move in moves for name in move.unknown}, []
        for rule in (
            rule
            for tools in (self._drafted, self._live)
            for entry in tools.tools.values()
            for rule in entry.tool.conditions
        ):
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
    if trial.ending in ("observed", "denied", "held"):
        result: str = trial.ending
    elif trial.ending == "sibling":
        result = "withdrawn"
    elif trial.ending in (None, "delivered"):
        result = outcome if trial.ending and outcome != "invalid" else "reprompted"
    else:
        result = "exhausted"
    return _Effect(result, got, trial.is_error)


def _as_recorded(call: Recorded, otherwise: _Effect) -> _Effect:
    """What the rules made of it at the time. If none was broken, `otherwise` says what became of it."""
    row = call.row
    if not any(json.loads(one.row.details or "{}").get("broken_rules") for one in call.reply or [call]):
        return otherwise
    if row.outcome in ("valid", "repaired", "reprompted"):
        return _Effect(row.outcome, (row.tool, call.tries[-1]["final"]))
    return _Effect(row.outcome)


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
            {"id": call.row.request_id, "tool": call.row.tool, "sent": call.tries[0]["raw"][:2000]}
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
