"""The names that the journal knows, and whether it has seen any call at all."""

from typing import Any

from proxy.journal.calls import newest_calls
from proxy.journal.filters import CallFilter
from proxy.journal.window import Window, named_by
from proxy.times import iso
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts, turn_counts


def known_names(database: Database, app: str | None, registered: set[str]) -> dict[str, Any]:
    always = Window(0, app)
    with database.read() as connection:
        rows = always.sums(connection, call_counts, ("tool", "model"), ())
        turns = always.sums(connection, turn_counts, ("model",), ())
        fields = always.sums(connection, fault_counts, ("field",), ())
        newest = [*newest_calls(connection, CallFilter(app=app), 1)] if rows else []
        newest += newest_calls(connection, CallFilter(app=app, turns=["any"]), 1) if turns else []
    return {
        "tools": sorted(registered | {named_by(row.tool)[0] for row in rows if row.tool}),
        "models": sorted({row.model for row in (*rows, *turns)}),
        "fields": sorted(row.field for row in fields),
        "has_traffic": bool(rows or turns),
        "last_call": iso(max(row.at for row in newest)) if newest else None,
    }
