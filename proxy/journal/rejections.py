"""Reads rejected calls back from the journal, with all that it takes to check them again."""

import json
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from proxy.journal.filters import CallFilter
from proxy.journal.schemas import schemas_of
from proxy.journal.window import Window
from tool_registry.storage.tables import calls

_CORRECTABLE = ("reprompted", "exhausted", "withdrawn", "invalid")


@dataclass(frozen=True)
class RejectedCall:
    """A journalled call whose first attempt was rejected. `final` is None unless a retry put it right."""

    number: int
    request_id: str
    retries: int
    raw: str
    untyped: frozenset[str]
    faults: list[dict[str, Any]]
    final: str | None
    schema: bytes


def rejected_calls(connection: Connection, window: Window, limit: int) -> list[RejectedCall]:
    """The newest ones, mostly those that a retry put right. None without `--journal values`."""
    rows = _newest_rows(connection, window, limit)
    schemas = schemas_of(connection, rows)
    found = []
    for row in rows:
        tries = json.loads(row.arguments)
        is_whole = not any(attempt["shortened"] for attempt in tries)
        if is_whole and tries[0]["faults"] and row.schema_digest in schemas:
            found.append(_call(row, tries, schemas[row.schema_digest]))
    return found


def _newest_rows(connection: Connection, window: Window, limit: int) -> list[Row[Any]]:
    # With no bound on the time, the database keeps to the index of these calls.
    wanted = replace(CallFilter.of(window), since=None).conditions()
    query = select(calls).where(calls.c.schema_digest.is_not(None), *wanted).order_by(calls.c.id.desc())
    rows = []
    for outcome in _CORRECTABLE:
        share = limit if outcome == "reprompted" else limit // 8
        newest = query.where(calls.c.outcome == outcome).limit(share)
        rows += [row for row in connection.execute(newest) if row.at >= window.since]
    return rows


def _call(row: Row[Any], tries: list[Any], schema: bytes) -> RejectedCall:
    return RejectedCall(
        number=row.id,
        request_id=row.request_id,
        retries=row.attempts - 1,
        raw=tries[0]["raw"],
        untyped=frozenset(tries[0]["untyped"]),
        faults=tries[0]["faults"],
        final=tries[-1]["final"] if row.outcome == "reprompted" else None,
        schema=schema,
    )
