"""What a batch of entries adds to the hourly sums."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Table

from proxy.core.model.excerpts import printable
from proxy.core.model.findings import STOPPED
from proxy.journal.entries import OF_A_RESULT, OF_A_TURN, JournalEntry
from proxy.journal.groups import FAULT_ENDS, OVERLAP, WOULD_BE
from proxy.journal.window import HOUR, key_of
from tool_registry.storage.tables import call_counts, fault_counts, rule_counts, schema_counts, turn_counts

Sums = defaultdict[tuple[Any, ...], Counter[str]]

_END_OF_FAULT = {outcome: end for end, outcomes in FAULT_ENDS.items() for outcome in outcomes}


def sums_of(batch: list[JournalEntry]) -> dict[Table, Sums]:
    calls: Sums = defaultdict(Counter)
    faults: Sums = defaultdict(Counter)
    rules: Sums = defaultdict(Counter)
    turns: Counter[tuple[Any, ...]] = Counter()
    for entry in batch:
        tool, model = entry.counted_as
        hour, tool = int(entry.at // HOUR), key_of(tool, is_answer=bool(entry.answer))
        if entry.turn and entry.tool_set:
            turns[hour, entry.app, model, entry.tool_set.digest, entry.turn] += 1
        for rule in entry.rules:
            rules[hour, entry.app, tool, model, rule.policy, printable(rule.name)][rule.result] += 1
        if entry.source not in (None, OF_A_TURN, OF_A_RESULT) and entry.outcome not in STOPPED:
            continue
        if entry.source == OF_A_TURN and entry.attempts == 1:
            continue

        key = (hour, entry.app, tool, entry.tool_version, model)
        counts = calls[key, entry.schema_version]
        counts[entry.outcome] += 1
        if entry.mode == "shadow" and entry.outcome in WOULD_BE:
            counts[f"shadow_{entry.outcome}"] += 1
        if entry.attempts > 1:
            costs: Any = {"retry_tokens": entry.retry_tokens, "retry_seconds": entry.retry_seconds}
            counts.update(costs, retries=entry.attempts - 1, retried=1, unreported=int(entry.is_cost_unreported))
        if entry.findings and entry.source != OF_A_TURN:
            _add_faults(entry, key, faults)

    by_version, by_schema = _by_version_and_schema(calls)
    return {
        call_counts: by_version,
        fault_counts: faults,
        rule_counts: rules,
        schema_counts: by_schema,
        turn_counts: _by_result(turns),
    }


def _add_faults(entry: JournalEntry, key: tuple[Any, ...], faults: Sums) -> None:
    """Once a call, and only what the model did unprompted."""
    first = {(f.counted_as, f.kind): f.repaired for f in reversed(entry.findings) if f.attempt == 1}
    rejected, ends = _END_OF_FAULT.get(entry.outcome, "invalid"), defaultdict(list)
    for (field, kind), repaired in first.items():
        ends[field].append("repaired" if repaired else rejected)
        faults[(*key, field, kind)][ends[field][-1]] += 1
    for field, own in ends.items():
        if len(own) > 1:
            own.remove(rejected if rejected in own else "repaired")
            faults[(*key, field, OVERLAP)].subtract(own)


def _by_version_and_schema(calls: Sums) -> tuple[Sums, Sums]:
    by_version: Sums = defaultdict(Counter)
    by_schema: Sums = defaultdict(Counter)
    for (key, schema), counts in calls.items():
        counts["watched"] = sum(counts[outcome] for outcome in ("valid", "repaired", "unchecked", *_END_OF_FAULT))
        by_version[key].update(counts)
        hour, app, tool, _, model = key
        if schema:
            by_schema[hour, app, tool, schema, model].update(counts)
    return by_version, by_schema


def _by_result(turns: Counter[tuple[Any, ...]]) -> Sums:
    sums: Sums = defaultdict(Counter)
    for (*key, turn), count in turns.items():
        amounts = {"turns": 1, "reprompted": turn.reprompts > 0} | turn._asdict()
        sums[(*key, amounts.pop("result"))].update({name: amount * count for name, amount in amounts.items()})
    return sums
