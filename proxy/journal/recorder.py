"""Turns each call that ends into a journal entry."""

import json
from collections.abc import Callable
from typing import Any

from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.writer import JournalWriter
from proxy.observe.labels import Labels, printable, tool_name
from proxy.repair.feedback import describe
from proxy.session.calls import CheckedCall
from proxy.session.events import CallEnded, Finding, Listener

MAX_KEPT_CHARACTERS = 64 * 1024


class JournalRecorder(Listener):
    def __init__(self, writer: JournalWriter, labels: Labels, clock: Callable[[], float]) -> None:
        self._writer = writer
        self._labels = labels
        self._clock = clock

    def call_ended(self, event: CallEnded) -> None:
        if event.origin.journal == "off":
            return
        entry, first = self._entry(event), event.tries[0]
        details = {
            "changed": list(map(printable, event.changed)),
            "healed": event.healed,
            "answer": first.is_answer,
            "retry_model": event.retry_model,
            "upstream_failure": event.upstream_failure,
            "broken_rules": [{"policy": r.policy, "rule": r.name, "mode": r.mode} for r in event.broken_rules],
        }
        if any(details.values()):
            entry.details = json.dumps({key: names for key, names in details.items() if names})
        if event.origin.journal == "values":
            entry.arguments = json.dumps(list(map(_with_values, event.tries)))
            # With its schema, a rejected call can be checked again under another policy.
            if first.spec and first.verdict.faults:
                entry.schema = first.spec.schema
        self._writer.add(entry)

    def _entry(self, event: CallEnded) -> JournalEntry:
        origin, first, cost = event.origin, event.tries[0], event.cost
        return JournalEntry(
            request_id=origin.id,
            at=self._clock(),
            app=origin.app,
            api=origin.api,
            model=printable(origin.model),
            tool=tool_name(first),
            tool_version=first.version,
            mode=first.mode,
            outcome=event.outcome,
            attempts=event.attempts,
            tokens=cost.tokens,
            retry_tokens=cost.retry_tokens,
            seconds=cost.seconds,
            retry_seconds=cost.retry_seconds,
            findings=list(map(self._finding, event.findings)),
            trace_id=origin.trace_id,
            rules=event.rules,
            counted_as=(self._labels.tool(first), self._labels.model(origin.model)),
        )

    def _finding(self, found: Finding) -> JournalFinding:
        counted_as = self._labels.field(found.field)
        return JournalFinding(found.attempt, found.kind, printable(found.field), counted_as, found.name, found.repaired)


def _with_values(item: CheckedCall) -> dict[str, Any]:
    call, verdict = item.call, item.verdict
    return {
        "name": call.name[:256],
        "raw": call.arguments[:MAX_KEPT_CHARACTERS],
        "final": None if verdict.faults else verdict.arguments[:MAX_KEPT_CHARACTERS],
        "shortened": max(len(call.arguments), len(verdict.arguments)) > MAX_KEPT_CHARACTERS,
        "untyped": sorted(call.untyped),
        "faults": [{"path": list(f.path), "kind": f.kind, "message": describe(f)} for f in verdict.faults[:10]],
    }
