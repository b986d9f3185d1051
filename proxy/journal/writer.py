"""Writes the journal in batches, off the request path. What the database can't take is dropped and counted."""

import hashlib
import json
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Table, delete, select

from proxy.core.model.excerpts import printable
from proxy.core.model.findings import STOPPED
from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.groups import FAULT_ENDS
from proxy.journal.rule_marks import marks_of
from proxy.journal.window import key_of
from tool_registry.errors import DatabaseUnavailable
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, calls, fault_counts, offered_schemas, rule_counts

MAX_WAITING = 20_000
_MAX_WAITING_BYTES = 32 * 2**20
_BATCH = 2000
_PRUNED_AT_ONCE = 5000

_COPIED = (
    *("request_id", "at", "app", "api", "model", "tool", "tool_version", "mode", "outcome", "attempts"),
    *("tokens", "retry_tokens", "seconds", "retry_seconds", "arguments", "details", "trace_id", "answer", "source"),
)
_COLUMNS = (*_COPIED, "counted_tool", "counted_model", "rules", "faults", "repairs", "schema_digest")
_END_OF_FAULT = {outcome: end for end, outcomes in FAULT_ENDS.items() for outcome in outcomes}
_copy = attrgetter(*_COPIED)
Sums = defaultdict[tuple[Any, ...], Counter[str]]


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
        schemas = {schema: hashlib.sha256(schema).hexdigest() for schema in {e.schema for e in batch} if schema}
        rows = [_row(entry, schemas) for entry in batch]
        outcomes, faults, rules = _sums(batch)
        with self._database.write() as connection:
            self._database.insert_many(connection, calls, _COLUMNS, rows)
            self._add(connection, call_counts, outcomes)
            self._add(connection, fault_counts, faults)
            self._add(connection, rule_counts, rules)
            for schema, digest in sorted(schemas.items()):
                seen = {"seen_at": time.time()}
                insert = self._database.upsert(offered_schemas).values(digest=digest, document=schema.decode(), **seen)
                connection.execute(insert.on_conflict_do_update(index_elements=["digest"], set_=seen))

    def prune(self, days: float) -> bool:
        """Deletes a share of what is too old, so that no lock is held for long. Returns whether more is left."""
        before = time.time() - days * 86400
        old = select(calls.c.id).where(calls.c.at < before).limit(_PRUNED_AT_ONCE)
        with self._database.write() as connection:
            for table in (call_counts, fault_counts, rule_counts):
                connection.execute(delete(table).where(table.c.hour < int(before // 3600)))
            connection.execute(delete(offered_schemas).where(offered_schemas.c.seen_at < before))
            return connection.execute(delete(calls).where(calls.c.id.in_(old))).rowcount == _PRUNED_AT_ONCE

    def _add(self, connection: Connection, table: Table, sums: Sums) -> None:
        keys = table.primary_key.columns.keys()
        amounts = [name for name in table.columns.keys() if name not in keys]  # noqa: SIM118
        insert = self._database.upsert(table)
        added = {name: table.c[name] + insert.excluded[name] for name in amounts}
        # In one order everywhere, or two replicas could deadlock.
        rows = [dict(zip(keys, key, strict=True)) | {name: sums[key][name] for name in amounts} for key in sorted(sums)]
        if rows:
            connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=added), rows)


def _size(entry: JournalEntry) -> int:
    return len(entry.arguments or "") + len(entry.schema or b"") + 200 * (len(entry.findings) + len(entry.rules))


def _row(entry: JournalEntry, digests: dict[bytes, str]) -> tuple[Any, ...]:
    tool, model = entry.counted_as
    labels = (None if tool == entry.tool else tool, None if model == entry.model else model)
    rules = marks_of(entry.rules) if entry.rules else None
    if not entry.findings:
        return (*_copy(entry), *labels, rules, "[]", "[]", None)
    faults = [_described(finding, "fault") for finding in entry.findings if not finding.repaired]
    repairs = [_described(finding, "repair") for finding in entry.findings if finding.repaired]
    return (*_copy(entry), *labels, rules, json.dumps(faults), json.dumps(repairs), digests.get(entry.schema or b""))


def _described(finding: JournalFinding, what: str) -> dict[str, Any]:
    """`filters.py` relies on the order of these keys."""
    label = {} if finding.counted_as == finding.field else {"counted_as": finding.counted_as}
    return {**label, "attempt": finding.attempt, "kind": finding.kind, "field": finding.field, what: finding.name}


def _sums(batch: list[JournalEntry]) -> tuple[Sums, Sums, Sums]:
    """What it adds to the hourly counts of outcomes, faults and rules."""
    outcomes: Sums = defaultdict(Counter)
    faults: Sums = defaultdict(Counter)
    rules: Sums = defaultdict(Counter)
    for entry in batch:
        tool, model = entry.counted_as
        hour, tool = int(entry.at // 3600), key_of(tool, is_answer=bool(entry.answer))
        for rule in entry.rules:
            rules[hour, entry.app, tool, model, rule.policy, printable(rule.name)][rule.result] += 1
        if entry.source and entry.outcome not in STOPPED:
            continue

        key = (hour, entry.app, tool, entry.tool_version, model)
        outcomes[key][entry.outcome] += 1
        if entry.attempts > 1:
            costs: Any = {"retry_tokens": entry.retry_tokens, "retry_seconds": entry.retry_seconds}
            outcomes[key].update(costs, retries=entry.attempts - 1)
        if entry.findings:
            # Once a call, and only what the model did unprompted.
            first = {(f.counted_as, f.kind): f.repaired for f in reversed(entry.findings) if f.attempt == 1}
            rejected = _END_OF_FAULT.get(entry.outcome, "invalid")
            for (field, kind), repaired in first.items():
                faults[(*key, field, kind)]["repaired" if repaired else rejected] += 1
    return outcomes, faults, rules
