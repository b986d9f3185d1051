"""Turns a request's calls into journal entries."""

import json
from typing import Any

from proxy.core.decide.decisions import GONE_OUT
from proxy.core.decide.outcomes import CallEnd
from proxy.core.feedback.messages import describe
from proxy.core.model.checked import Checked, CheckedCall
from proxy.core.model.excerpts import printable
from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.stories import usual_ending
from proxy.observe.labels import Labels
from proxy.records import CallRecord, RequestRecord, tool_name
from tool_registry.policy import Check

MAX_KEPT_CHARACTERS = 64 * 1024
_MAX_INSTEAD = 20


def entries_of(record: RequestRecord, calls: list[CallRecord], labels: Labels, now: float) -> list[JournalEntry]:
    origin, entries = record.origin, []
    if origin.journal == "off":
        return []
    tokens = 0
    for attempt in record.attempts:
        tokens += sum(attempt.tokens)

    for call in calls:
        first, end, model = call.first, call.end, printable(origin.model)
        findings = []
        for found in call.findings:
            field, counted_as = printable(found.field), labels.field(found.field)
            findings.append(JournalFinding(found.attempt, found.kind, field, counted_as, found.name, found.repaired))
        entry = JournalEntry(
            request_id=origin.id,
            at=now,
            app=origin.app,
            api=origin.api,
            model=model,
            tool=call.tool,
            tool_version=first.terms.version,
            mode=first.mode,
            outcome=end.outcome,
            attempts=end.attempts,
            tokens=tokens,
            retry_tokens=call.retry_tokens,
            seconds=record.seconds,
            retry_seconds=call.retry_seconds,
            findings=findings,
            trace_id=origin.trace_id,
            rules=call.rules,
            counted_as=(labels.tool(call), labels.model(model)),
            answer=call.is_answer or None,
            source=None if end.source == "first-reply" else end.source,
        )
        guards = _guards(call) if call.rules else {}
        is_unusual = end.told or record.healing or call.broken_rules or any(guards.values())
        if is_unusual or end.ending != usual_ending(end.outcome, first.mode):
            details = _details(call, record) | guards
            entry.details = json.dumps({key: value for key, value in details.items() if value})
        if origin.journal == "values":
            entry.arguments = json.dumps([_with_values(item, end) for item in end.tries])
            # With its schema, a call that was not right can be checked again under another policy.
            if first.spec and (first.verdict.faults or first.verdict.repairs):
                entry.schema = first.spec.schema
        entries.append(entry)
    return entries


def _details(call: CallRecord, record: RequestRecord) -> dict[str, Any]:
    end, last = call.end, tool_name(call.end.tries[-1])
    last_asked = {told.item: told.asked for told in end.told}
    return {
        "changed": list(dict.fromkeys(printable(change.field) for change in end.changes)),
        "stopped_short": call.after_a_stop,
        "healed": record.healing and record.healing.healings,
        "retry_model": call.retry_model,
        "upstream_failure": call.upstream_failure,
        "broken_rules": [{"policy": r.policy, "rule": r.name, "mode": r.mode} for r in call.broken_rules],
        "ending": end.ending,
        "asked": [last_asked.get(item) for item in end.tries],
        "delivered_as": last if last != call.tool and end.ending in GONE_OUT else None,
        "instead": list(map(tool_name, end.instead[:_MAX_INSTEAD])),
    }


def _guards(call: CallRecord) -> dict[str, list[dict[str, Any]]]:
    """What came of the approvals, limits and checks. Amounts are values, and are only in the ledger."""
    approvals, checks = [], []
    for attempt, item in enumerate(call.end.tries, 1):
        unavailable = [fault.rule for fault in item.verdict.faults if fault.code == "check-unavailable"]
        for found in item.verdict.rules:
            rule: dict[str, Any] = {"policy": found.rule.policy, "rule": found.rule.name}
            if found.approval:
                approvals.append(rule | found.approval._asdict())
            if isinstance(found.rule.test, Check):
                result = "unavailable" if found.rule in unavailable else "ok" if found.held else "failed"
                checks.append(rule | {"attempt": attempt, "result": result})
    limits = [
        {"policy": found.rule.policy, "rule": found.rule.name, "result": "within" if found.held else "over"}
        for found in call.limits
    ]
    return {"approvals": approvals, "limits": limits, "checks": checks}


def _with_values(item: Checked, end: CallEnd) -> dict[str, Any]:
    verdict = item.verdict
    kept: dict[str, Any] = {
        "name": item.name[:256],
        "raw": item.sent[:MAX_KEPT_CHARACTERS],
        "final": None if verdict.faults else verdict.arguments[:MAX_KEPT_CHARACTERS],
        "shortened": max(len(item.sent), len(verdict.arguments)) > MAX_KEPT_CHARACTERS,
        "untyped": [],
        "faults": [{"path": list(f.path), "kind": f.kind, "message": describe(f)} for f in verdict.faults[:10]],
    }
    if feedback := [told.text for told in end.told if told.item is item]:
        kept["feedback"] = "\n\n".join(feedback)[:MAX_KEPT_CHARACTERS]
    if isinstance(item, CheckedCall):
        call = item.call
        kept |= {"name": call.name[:256], "untyped": sorted(call.untyped)}
        if call.sent_as:
            kept["sent_as"] = {"name": call.sent_as.name[:MAX_KEPT_CHARACTERS], "raw": call.sent_as.arguments[:256]}
        if end.ending == "passed-through" and item is end.tries[-1]:
            kept["passed"] = item.as_delivered().arguments[:MAX_KEPT_CHARACTERS]
    return kept
