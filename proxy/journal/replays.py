"""Checks a tool's journalled calls again, as the tool is and as a draft would have it."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from proxy.core.model.contract import ToolSpec
from proxy.executor.checks import CheckExecutor
from proxy.journal.calls import count_calls, newest_calls
from proxy.journal.filters import CallFilter
from proxy.journal.rechecks import Replayed, can_be_replayed, outcomes_of
from proxy.journal.rejections import schemas_of
from proxy.journal.window import Window, named_by
from tool_registry.apps import App, Registration
from tool_registry.budget import OverBudget
from tool_registry.catalog import Catalog, catalog_of
from tool_registry.policy import UnknownKeys
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts
from tool_registry.tool import Tool

MAX_CALLS = 1000
_AT_ONCE = 50
_SECONDS = 8
_RESULTS = ("valid", "repaired", "reprompted", "denied", "held", "unchecked")
_REASONS = {
    "too-many": f"Only the newest {MAX_CALLS:,} calls are replayed.",
    "no-values": "Their arguments were not kept. Run with --journal values.",
    "shortened": "Their arguments were too long to be kept whole.",
    "no-schema": "The schema that their request offered was not kept.",
    "not-about-arguments": "Their outcome did not turn on their arguments: they were cut off, ruled out or unchecked.",
    "too-costly": "Checking them took more than the time allowed.",
}

Json = dict[str, Any]


@dataclass(frozen=True)
class Replay:
    app: App
    draft: Tool
    unknown_keys: UnknownKeys | None

    def read(self, database: Database, window: Window) -> tuple[list[Replayed], Counter[str]]:
        """The calls to check, and why the others are skipped. Blocks."""
        drafted = Catalog({**self.app.tools, self.draft.name: Registration(self.draft)})
        with database.read() as connection:
            called = {named_by(row.tool)[0] for row in window.sums(connection, call_counts, ("tool",), ())}
            wanted = CallFilter(app=self.app.name, since=window.since, tools=self._reached(called, drafted))
            rows = newest_calls(connection, wanted, MAX_CALLS)
            total = count_calls(connection, wanted) if len(rows) == MAX_CALLS else len(rows)
            schemas = schemas_of(connection, rows)
        reasons = [_reason_to_skip(row, schemas) for row in rows]
        kept = [row for row, reason in zip(rows, reasons, strict=True) if reason is None]
        skipped = Counter(filter(None, reasons)) + Counter({"too-many": total - len(rows)})
        return [self._call(row, schemas, drafted) for row in kept], skipped

    async def run(self, calls: list[Replayed], skipped: Counter[str], executor: CheckExecutor) -> Json:
        deadline = time.monotonic() + _SECONDS
        moves: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for start in range(0, len(calls), _AT_ONCE):
            batch = calls[start : start + _AT_ONCE]
            outcomes = await _checked(batch, executor) if time.monotonic() < deadline else []
            skipped += Counter({"too-costly": len(batch) - len(outcomes)})
            for call, move in zip(batch, outcomes, strict=False):
                moves[move].append(call.request_id)
        return _summary(moves, skipped) | {"notes": list(self._notes())}

    def _reached(self, called: set[str], drafted: Catalog) -> set[str]:
        """The journal's names for the tools that the draft applies to, or that its earlier version did."""
        name, catalogs = self.draft.name, (drafted, catalog_of(self.app))

        def is_reached(spelling: str) -> bool:
            return spelling == name or any(name in catalog.matching(spelling) for catalog in catalogs)

        return {name} | {tool for tool in called if any(map(is_reached, _spellings(tool)))}

    def _call(self, row: Row[Any], schemas: dict[str, bytes], drafted: Catalog) -> Replayed:
        first = json.loads(row.arguments)[0]
        offered = ToolSpec(row.tool, schemas.get(row.schema_digest, b"null"), unknown_keys=self.unknown_keys)
        before, after = (offered._replace(tool=_tool_in(catalog, row)) for catalog in (catalog_of(self.app), drafted))
        return Replayed(
            row.request_id, first["raw"], frozenset(first["untyped"]), bool(row.answer), row.at, before, after
        )

    def _notes(self) -> Iterator[str]:
        for condition in self.draft.conditions:
            if condition.reads_history:
                yield f"The rule {condition.name} was left out: it reads the conversation, which is not kept."
            elif not can_be_replayed(condition):
                yield f"The rule {condition.name} was left out: it needs the caller, a limit's entries or a service."
            elif condition.is_shadow:
                yield f"The rule {condition.name} is in shadow, so it changes no outcome."
        if self.draft.policy.mode in ("shadow", "off"):
            yield f"The figures are those of enforce mode. The draft's mode is {self.draft.policy.mode}."


def _spellings(tool: str) -> tuple[str, str]:
    """The journal names a tool with its namespace, and a registration need not."""
    return tool, tool.rpartition(".")[2]


def _tool_in(catalog: Catalog, row: Row[Any]) -> Tool | None:
    registration = catalog.tools.get(row.tool) if row.answer else catalog.find(*_spellings(row.tool))
    return registration.tool if registration else None


def _reason_to_skip(row: Row[Any], schemas: dict[str, bytes]) -> str | None:
    if row.arguments is None:
        return "no-values"
    if json.loads(row.arguments)[0]["shortened"]:
        return "shortened"
    faults, repairs = _of_first_attempt(row.faults), _of_first_attempt(row.repairs)
    if any(map(_is_about_reply, faults)) or row.outcome == "unchecked":
        return "not-about-arguments"
    # A call that was right met its request's schema, which therefore needs no second look.
    return "no-schema" if (faults or repairs) and row.schema_digest not in schemas else None


def _of_first_attempt(findings: str) -> list[Json]:
    return [finding for finding in json.loads(findings) if finding["attempt"] == 1]


def _is_about_reply(fault: Json) -> bool:
    return fault["kind"] in ("truncated", "leaked", "choice") or fault["fault"] == "unknown-tool"


async def _checked(batch: Sequence[Replayed], executor: CheckExecutor) -> list[tuple[str, str]]:
    try:
        return await executor.run(sum(len(call.arguments) for call in batch), outcomes_of, batch)
    except OverBudget:
        return []


def _summary(moves: dict[tuple[str, str], list[str]], skipped: Counter[str]) -> Json:
    before, after = dict.fromkeys(_RESULTS, 0), dict.fromkeys(_RESULTS, 0)
    for (was, now), ids in moves.items():
        before[was] += len(ids)
        after[now] += len(ids)
    changes = [{"from": a, "to": b, "calls": len(ids), "examples": ids[:5]} for (a, b), ids in moves.items() if a != b]
    replayed = sum(before.values())
    return {
        "total": replayed + skipped.total(),
        "replayed": replayed,
        "before": before,
        "after": after,
        "changes": changes,
        "skipped": [{"reason": why, "calls": calls, "explanation": _REASONS[why]} for why, calls in skipped.items()],
    }
