"""Reads the journal's calls, newest first."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, select

from tool_registry.storage.database import Database
from tool_registry.storage.tables import calls

_PLAIN = ("app", "api", "model", "tool", "mode", "outcome", "attempts", "tokens", "retry_tokens")


@dataclass(frozen=True)
class CallFilter:
    request_id: str | None = None
    app: str | None = None
    tool: str | None = None
    model: str | None = None
    outcome: str | None = None
    api: str | None = None
    mode: str | None = None
    trace_id: str | None = None


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def page_of_calls(
    database: Database, wanted: CallFilter, *, limit: int, before: int | None = None, since: float | None = None
) -> dict[str, Any]:
    """`next` is the `before` of the following page."""
    query = select(calls.c.id).filter_by(**{name: value for name, value in vars(wanted).items() if value is not None})
    if before is not None:
        query = query.where(calls.c.id < before)
    if since is not None:
        query = query.where(calls.c.at >= since)
    newest = calls.c.id.in_(query.order_by(calls.c.id.desc()).limit(limit + 1).correlate(None))
    with database.read() as connection:
        rows = connection.execute(select(calls).where(newest).order_by(calls.c.id.desc())).all()
    has_more = len(rows) > limit
    return {
        "data": list(map(_call, rows[:limit])),
        "has_more": has_more,
        "next": rows[limit - 1].id if has_more else None,
    }


def _call(row: Row[Any]) -> dict[str, Any]:
    return {
        "id": row.request_id,
        "number": row.id,
        "trace_id": row.trace_id,
        "time": iso(row.at),
        **{name: getattr(row, name) for name in _PLAIN},
        "tool_version": row.tool_version or None,
        "seconds": round(row.seconds, 4),
        "retry_seconds": round(row.retry_seconds, 4),
        "faults": json.loads(row.faults),
        "repairs": json.loads(row.repairs),
        "arguments": row.arguments and json.loads(row.arguments),
        "changed": [],
        "broken_rules": [],
        "answer": False,
        "retry_model": None,
        **json.loads(row.details or "{}"),
    }
