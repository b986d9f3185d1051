"""Reads the journal's calls, newest first."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from proxy.journal.filters import CallFilter
from proxy.journal.stories import story_of
from proxy.journal.turn_marks import read_mark
from proxy.times import iso
from tool_registry.storage.database import Database
from tool_registry.storage.tables import calls

_PLAIN = ("app", "api", "model", "tool", "mode", "outcome", "attempts", "schema_version")


def page_of_calls(database: Database, wanted: CallFilter, *, limit: int, before: int | None = None) -> dict[str, Any]:
    """`next` is the `before` of the following page, and `total` counts every page."""
    with database.read() as connection:
        rows = newest_calls(connection, wanted, limit + 1, before)
        has_more = len(rows) > limit
        total = count_calls(connection, wanted) if has_more or before is not None else len(rows)
    return {
        "data": list(map(shown_call, rows[:limit])),
        "has_more": has_more,
        "next": rows[limit - 1].id if has_more else None,
        "total": total,
    }


def newest_calls(
    connection: Connection, wanted: CallFilter, limit: int, before: int | None = None
) -> Sequence[Row[Any]]:
    query = select(calls.c.id).where(*wanted.conditions())
    if before is not None:
        query = query.where(calls.c.id < before)
    newest = calls.c.id.in_(query.order_by(calls.c.id.desc()).limit(limit).correlate(None))
    return connection.execute(select(calls).where(newest).order_by(calls.c.id.desc())).all()


def count_calls(connection: Connection, wanted: CallFilter) -> int:
    return connection.execute(select(func.count()).select_from(calls).where(*wanted.conditions())).scalar_one()


def shown_call(row: Row[Any]) -> dict[str, Any]:
    call = {
        "id": row.request_id,
        "number": row.id,
        "trace_id": row.trace_id,
        "time": iso(row.at),
        **{name: getattr(row, name) for name in _PLAIN},
        "tool_version": row.tool_version or None,
        # No model answers for nothing.
        "tokens": row.tokens or None,
        "retry_tokens": row.retry_tokens or (None if row.attempts > 1 else 0),
        "turn": row.turn and read_mark(row.turn),
        "seconds": round(row.seconds, 4),
        "retry_seconds": round(row.retry_seconds, 4),
        "faults": json.loads(row.faults),
        "repairs": json.loads(row.repairs),
        "arguments": row.arguments and json.loads(row.arguments),
        "answer": bool(row.answer),
        "origin": row.source or "first-reply",
        "changed": [],
        "healed": [],
        "instead": [],
        "broken_rules": [],
        "approvals": [],
        "limits": [],
        "checks": [],
        "retry_model": None,
        "stopped_short": None,
        "upstream_failure": None,
        **json.loads(row.details or "{}"),
    }
    return call | story_of(call)
