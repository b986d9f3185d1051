"""Turns each call that ends into a journal entry."""

import json
from collections.abc import Callable
from typing import Any

from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.stories import usual_ending
from proxy.journal.writer import JournalWriter
from proxy.observe.labels import Labels, printable, tool_name
from proxy.repair.feedback import describe
from proxy.session.calls import CheckedCall
from proxy.session.endings import GONE_OUT
from proxy.session.events import CallEnded, Finding, Listener

MAX_KEPT_CHARACTERS = 64 * 1024
_MAX_INSTEAD = 20


class JournalRecorder(Listener):
    def __init__(self, writer: JournalWriter, labels: Labels, clock: Callable[[], float]) -> None:
        self._writer = writer
        self._labels = labels
        self._clock = clock

    def call_ended(self, event: CallEnded) -> None:
        if event.origin.journal != "off":
            self._writer.add(self._whole_entry(event))

    def write_now(self, events: list[CallEnded]) -> None:
        """Blocks until they are on disk. Raises DatabaseUnavailable."""
        self._writer.write(list(map(self._whole_entry, events)))

    def _whole_entry(self, event: CallEnded) -> JournalEntry:
        entry, first = self._entry(event), event.tries[0]
        if _has_details(event):
            entry.details = json.dumps({key: value for key, value in _details(event).items() if value})
        if event.origin.journal == "values":
            entry.arguments = json.dumps([_with_values(item, event) for item in event.tries])
            # With its schema, a call that was not right can be checked again under another policy.
            if first.spec and (first.verdict.faults or first.verdict.repairs):
                entry.schema = first.spec.schema
        return entry

    def later_call_ended(self, event: CallEnded) -> None:
        self.call_ended(event)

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
            answer=first.is_answer or None,
            source=None if event.source == "first-reply" else event.source,
        )

    def _finding(self, found: Finding) -> JournalFinding:
        counted_as = self._labels.field(found.field)
        return JournalFinding(found.attempt, found.kind, printable(found.field), counted_as, found.name, found.repaired)


def _has_details(event: CallEnded) -> bool:
    """Most calls have none, and this is all that they pay."""
    if event.told or event.healed or (event.rules and event.broken_rules):
        return True
    return event.ending != usual_ending(event.outcome, event.tries[0].mode)


def _details(event: CallEnded) -> dict[str, Any]:
    first, last = tool_name(event.tries[0]), tool_name(event.tries[-1])
    last_asked = {told.item: told.asked for told in event.told}
    return {
        "changed": list(map(printable, event.changed)),
        "healed": event.healed,
        "retry_model": event.retry_model,
        "upstream_failure": event.upstream_failure,
        "broken_rules": [{"policy": r.policy, "rule": r.name, "mode": r.mode} for r in event.broken_rules],
        "ending": event.ending,
        "asked": [last_asked.get(item) for item in event.tries],
        "delivered_as": last if last != first and event.ending in GONE_OUT else None,
        "instead": list(map(tool_name, event.instead[:_MAX_INSTEAD])),
    }


def _with_values(item: CheckedCall, event: CallEnded) -> dict[str, Any]:
    call, verdict = item.call, item.verdict
    kept: dict[str, Any] = {
        "name": call.name[:256],
        "raw": call.arguments[:MAX_KEPT_CHARACTERS],
        "final": None if verdict.faults else verdict.arguments[:MAX_KEPT_CHARACTERS],
        "shortened": max(len(call.arguments), len(verdict.arguments)) > MAX_KEPT_CHARACTERS,
        "untyped": sorted(call.untyped),
        "faults": [{"path": list(f.path), "kind": f.kind, "message": describe(f)} for f in verdict.faults[:10]],
    }
    if feedback := [told.text for told in event.told if told.item is item]:
        kept["feedback"] = "\n\n".join(feedback)[:MAX_KEPT_CHARACTERS]
    if call.sent_as:
        kept["sent_as"] = {"name": call.sent_as.name[:MAX_KEPT_CHARACTERS], "raw": call.sent_as.arguments[:256]}
    if event.ending == "passed-through" and item is event.tries[-1] and not item.is_answer:
        kept["passed"] = item.as_delivered().arguments[:MAX_KEPT_CHARACTERS]
    return kept
