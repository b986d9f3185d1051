"""How calls ended, by time, tool, version, model and field. Read from the hourly sums."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from proxy.journal.calls import iso
from proxy.repair.findings import Outcome
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts

OUTCOMES: tuple[str, ...] = get_args(Outcome)
_AMOUNTS = (*OUTCOMES, "retries", "retry_tokens", "retry_seconds")
_FAULT_ENDS = ("repaired", "reprompted", "lost", "invalid")
_MAX_FIELDS = 200

Json = dict[str, Any]


@dataclass(frozen=True)
class Window:
    """The last `days`, in whole hours, of one app, tool or model, or of all."""

    days: float = 7
    app: str | None = None
    tool: str | None = None
    model: str | None = None

    @property
    def first_hour(self) -> int:
        return int((time.time() - self.days * 86400) // 3600)

    def filters(self, table: Table) -> list[ColumnElement[bool]]:
        wanted = {"app": self.app, "tool": self.tool, "model": self.model}
        return [table.c[name] == value for name, value in wanted.items() if value is not None]


def stats(database: Database, window: Window) -> Json:
    with database.read() as connection:
        hours = sums(connection, call_counts, window, ("hour",), OUTCOMES)
        rows = sums(connection, call_counts, window, ("app", "tool", "tool_version", "model"), _AMOUNTS)
        faults = sums(connection, fault_counts, window, ("app", "tool", "field", "kind"), _FAULT_ENDS)
    tools = _tools(rows)
    fields = [_field(row, tools.get((row.app, row.tool), {}).get("calls", 0)) for row in faults]
    models = [{"model": model, **summary} for model, summary in _grouped(rows, lambda row: row.model).items()]
    return {
        "since": iso(window.first_hour * 3600),
        "totals": _grouped(rows, lambda row: None).get(None) or _summary(Counter()),
        "hours": [
            {"hour": iso(row.hour * 3600), **{name: int(getattr(row, name)) for name in OUTCOMES}}
            for row in sorted(hours)
        ],
        "tools": sorted(tools.values(), key=lambda tool: (-_rejected(tool), -tool["repaired"], tool["tool"])),
        "models": sorted(models, key=lambda model: -model["calls"]),
        "fields": sorted(fields, key=lambda field: (-_rejected(field), -field["calls"]))[:_MAX_FIELDS],
    }


def _tools(rows: Sequence[Row[Any]]) -> dict[tuple[str, str], Json]:
    by_tool = _grouped(rows, lambda row: (row.app, row.tool))
    by_version = _grouped(rows, lambda row: (row.app, row.tool, row.tool_version))
    tools = {key: {"app": key[0], "tool": key[1], **summary, "versions": []} for key, summary in by_tool.items()}
    for (app, tool, version), summary in sorted(by_version.items()):
        tools[app, tool]["versions"].append({"version": version or None, **summary})
    return tools


def sums(
    connection: Connection, table: Table, window: Window, keys: Sequence[str], amounts: Sequence[str]
) -> Sequence[Row[Any]]:
    wanted = window.filters(table)
    groups = [table.c[name] for name in keys]
    query = select(*groups, *(func.sum(table.c[name]).label(name) for name in amounts))
    return connection.execute(query.where(table.c.hour >= window.first_hour, *wanted).group_by(*groups)).all()


def _grouped(rows: Sequence[Row[Any]], key: Callable[[Row[Any]], Any]) -> dict[Any, Json]:
    groups: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for row in rows:
        groups[key(row)].update(dict(zip(_AMOUNTS, row[-len(_AMOUNTS) :], strict=True)))
    return {name: _summary(counts) for name, counts in groups.items()}


def _summary(counts: Counter[str]) -> Json:
    summary: Json = {name: int(counts[name]) for name in _AMOUNTS}
    calls = sum(summary[name] for name in OUTCOMES)
    summary |= {"lost": summary["withdrawn"] + summary["exhausted"], "retry_seconds": round(counts["retry_seconds"], 3)}
    shares = {
        name: _share(summary[name], calls) for name in ("valid", "repaired", "reprompted", "lost", "invalid", "denied")
    }
    return {"calls": calls, **summary, "shares": shares}


def _field(row: Row[Any], calls_of_tool: int) -> Json:
    ends = {name: int(getattr(row, name)) for name in _FAULT_ENDS}
    calls = sum(ends.values())
    place = {"app": row.app, "tool": row.tool, "field": row.field, "kind": row.kind}
    return place | {"calls": calls, "share": _share(calls, calls_of_tool), **ends}


def _rejected(counts: Json) -> int:
    return int(counts["reprompted"] + counts["lost"] + counts["invalid"] + counts.get("denied", 0))


def _share(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0
