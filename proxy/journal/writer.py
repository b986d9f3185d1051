"""Writes the journal in batches, off the request path. What the database can't take is dropped and counted."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import Connection, Table, delete, select

from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.rule_marks import marks_of
from proxy.journal.sums import Sums, sums_of
from proxy.journal.turn_marks import turn_mark
from proxy.observe.labels import digest_of
from tool_registry.errors import DatabaseUnavailable
from tool_registry.storage.database import Database
from tool_registry.storage.tables import (
    call_counts,
    calls,
    fault_counts,
    offered_schemas,
    rule_counts,
    schema_counts,
    tool_sets,
    turn_counts,
)

MAX_WAITING = 20_000
_MAX_WAITING_BYTES = 32 * 2**20
_BATCH = 2000
_PRUNED_AT_ONCE = 5000

_COPIED = (
    *("request_id", "at", "app", "api", "model", "tool", "tool_version", "mode", "outcome", "attempts"),
    *("tokens", "retry_tokens", "seconds", "retry_seconds", "arguments", "details", "trace_id", "answer", "source"),
    "schema_version",
)
_COLUMNS = (
    *_COPIED,
    "counted_tool",
    "counted_model",
    "turn",
    "tool_set",
    "rules",
    "faults",
    "repairs",
    "schema_digest",
)
_copy = attrgetter(*_COPIED)


class JournalWriter:
    def __init__(self, database: Database, on_dropped: Callable[[int], None]) -> None:
        self._database = database
        self._on_dropped = on_dropped
        self._waiting: deque[JournalEntry] = deque()
        self._flushing = threading.Lock()
        # Each is changed by one thread at a time.
        self._bytes_added = self._bytes_taken = 0

    def add(self, entry: JournalEntry) -> None:
        size = _size(entry)
        if len(self._waiting) >= MAX_WAITING or self._bytes_added - self._bytes_taken + size > _MAX_WAITING_BYTES:
            self._on_dropped(1)
        else:
            self._bytes_added += size
            self._waiting.append(entry)

    def flush(self) -> None:
        """Blocks until all so far is on disk. Raises DatabaseUnavailable once it has dropped the batch that failed."""
        with self._flushing:
            for _ in range(0, len(self._waiting), _BATCH):
                batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _BATCH))]
                self._bytes_taken += sum(map(_size, batch))
                try:
                    self.write(batch)
                except DatabaseUnavailable:
                    # It may have been written after all, so trying again could count calls twice.
                    self._on_dropped(len(batch))
                    raise

    def write(self, batch: list[JournalEntry]) -> None:
        if not batch:
            return
        schemas = {schema: digest_of(schema) for schema in {entry.schema for entry in batch} if schema}
        offered = {entry.tool_set.digest: entry.tool_set.members for entry in batch if entry.tool_set}
        rows, sums = [_row(entry, schemas) for entry in batch], sums_of(batch)
        # Most columns are null for most calls, and a null costs the driver more than any value.
        filled = {
            name: values
            for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=True)
            if values.count(None) < len(values)
        }
        with self._database.write() as connection:
            self._database.insert_many(connection, calls, list(filled), list(zip(*filled.values(), strict=True)))
            for table, added in sums.items():
                self._add(connection, table, added)
            for schema, digest in sorted(schemas.items(), key=itemgetter(1)):
                self._keep(connection, offered_schemas, digest, document=schema.decode(errors="replace"))
            for digest in sorted(offered):
                self._keep(connection, tool_sets, digest, members=json.dumps(dict(offered[digest])))

    def _keep(self, connection: Connection, table: Table, digest: str, **content: str) -> None:
        seen = {"seen_at": time.time()}
        insert = self._database.upsert(table).values(digest=digest, **content, **seen)
        connection.execute(insert.on_conflict_do_update(index_elements=["digest"], set_=seen))

    def prune(self, days: float) -> bool:
        """Deletes a share of what is too old, so that no lock is held for long. Returns whether more is left."""
        before = time.time() - days * 86400
        old = select(calls.c.id).where(calls.c.at < before).limit(_PRUNED_AT_ONCE)
        with self._database.write() as connection:
            for table in (call_counts, fault_counts, rule_counts, schema_counts, turn_counts):
                connection.execute(delete(table).where(table.c.hour < int(before // 3600)))
            for table in (offered_schemas, tool_sets):
                connection.execute(delete(table).where(table.c.seen_at < before))
            return connection.execute(delete(calls).where(calls.c.id.in_(old))).rowcount == _PRUNED_AT_ONCE

    def _add(self, connection: Connection, table: Table, sums: Sums) -> None:
        if not sums:
            return
        keys = table.primary_key.columns.keys()
        amounts = [name for name in table.columns.keys() if name not in keys]  # noqa: SIM118
        # In one order everywhere, or two replicas could deadlock.
        rows = [(*key, *(sums[key][name] for name in amounts)) for key in sorted(sums)]
        added = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in amounts)
        on_conflict = f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {added}"
        self._database.insert_many(connection, table, [*keys, *amounts], rows, on_conflict)


def _size(entry: JournalEntry) -> int:
    return len(entry.arguments or "") + len(entry.schema or b"") + 200 * (len(entry.findings) + len(entry.rules))


def _row(entry: JournalEntry, digests: dict[bytes, str]) -> tuple[Any, ...]:
    tool, model = entry.counted_as
    labels = (None if tool == entry.tool else tool, None if model == entry.model else model)
    turn = (turn_mark(entry.turn) if entry.turn else None, entry.tool_set.digest if entry.tool_set else None)
    rules = marks_of(entry.rules, entry.patterns) if entry.rules or entry.patterns else None
    digest = digests[entry.schema] if entry.schema else None
    if not entry.findings:
        return (*_copy(entry), *labels, *turn, rules, "[]", "[]", digest)
    faults = [_described(finding, "fault") for finding in entry.findings if not finding.repaired]
    repairs = [_described(finding, "repair") for finding in entry.findings if finding.repaired]
    return (*_copy(entry), *labels, *turn, rules, json.dumps(faults), json.dumps(repairs), digest)


def _described(finding: JournalFinding, what: str) -> dict[str, Any]:
    """`filters.py` relies on the order of these keys."""
    label = {} if finding.counted_as == finding.field else {"counted_as": finding.counted_as}
    return {**label, "attempt": finding.attempt, "kind": finding.kind, "field": finding.field, what: finding.name}
