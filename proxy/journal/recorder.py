"""Turns a request's calls into journal entries."""

import json
from typing import Any

from proxy.core.decide.decisions import GONE_OUT
from proxy.core.decide.outcomes import CallEnd
from proxy.core.feedback.messages import describe
from proxy.core.model.checked import Checked, CheckedCall
from proxy.core.model.excerpts import printable
from proxy.journal.entries import OF_A_RESULT, OF_A_TURN, JournalEntry, JournalFinding
from proxy.journal.stories import usual_ending
from proxy.observe.labels import Labels
from proxy.records import CallRecord, RequestRecord, tool_name
from proxy.turns import ReadRecord
from tool_registry.policy import Check

MAX_KEPT_CHARACTERS = 64 * 1024
_MAX_INSTEAD = 20


def entries_of(request: ReadRecord, labels: Labels, now: float) -> list[JournalEntry]:
    record, calls, turn, setbacks = request
    origin = record.origin
    if origin.journal == "off":
        return []
    entries = [_of_call(call, request, labels, now) for call in calls]
    if turn and not entries and (origin.may_call or turn.result == "upstream-failed"):
        entries.append(_bare(record, "", "no-call", OF_A_TURN, labels, now))
        entries[0].details = _json({"upstream_failure": record.upstream_failure, "healed": _healed(record)})
    if entries:
        entries[0].turn = turn
        entries[0].tool_set = labels.tool_set(origin.offered) if origin.offered and origin.may_call else None

    for setback in setbacks:
        entry = _bare(record, setback.tool, setback.kind, OF_A_RESULT, labels, now)
        entry.tool_version, entry.model = setback.version, printable(setback.model)
        entry.counted_as = labels.tool(setback.tool, setback.version), labels.model(entry.model)
        entry.schema_version = labels.schema_version(setback.tool, setback.schema)
        if origin.journal == "values":
            entry.details = _json({"ran_with": setback.arguments[:MAX_KEPT_CHARACTERS]})
        entries.append(entry)
    return entries


def _bare(
    record: RequestRecord, tool: str, outcome: str, source: str | None, labels: Labels, now: float
) -> JournalEntry:
    origin, tokens = record.origin, 0
    for attempt in record.attempts:
        tokens += sum(attempt.tokens)
    model = printable(origin.model)
    return JournalEntry(
        request_id=origin.id,
        at=now,
        app=origin.app,
        api=origin.api,
        model=model,
        tool=tool,
        tool_version=0,
        mode=origin.mode,
        outcome=outcome,
        attempts=1,
        tokens=tokens,
        retry_tokens=0,
        seconds=record.seconds,
        retry_seconds=0,
        findings=[],
        # A request that is in no sum must not use up the models' labels.
        counted_as=(tool, labels.model(model) if tool or origin.may_call else model),
        trace_id=origin.trace_id,
        source=source,
    )


def _of_call(call: CallRecord, request: ReadRecord, labels: Labels, now: float) -> JournalEntry:
    record, first, end = request.record, call.first, call.end
    if call.is_call:
        entry = _bare(record, call.tool, end.outcome, None if end.source == "first-reply" else end.source, labels, now)
        entry.counted_as = labels.tool_of(call), entry.counted_as[1]
    else:
        entry = _bare(record, "", "no-call", OF_A_TURN, labels, now)
    entry.mode, entry.tool_version, entry.answer = first.mode, first.terms.version, call.is_answer or None
    if spec := first.spec:
        entry.schema_version = labels.schema_version(call.tool, spec.schema)
        if spec.tool:
            entry.patterns = [part.name for part in spec.tool.registrations if part.match]
    if end.attempts > 1:
        entry.attempts, entry.retry_tokens, entry.retry_seconds = end.attempts, call.retry_tokens, call.retry_seconds
        entry.is_cost_unreported = call.is_cost_unreported
    for found in call.findings:
        field, counted_as = printable(found.field), labels.field(found.field)
        entry.findings.append(JournalFinding(found.attempt, found.kind, field, counted_as, found.name, found.repaired))

    entry.rules, guards = call.rules, _guards(call) if call.rules else {}
    is_unusual = end.told or record.healing or call.broken_rules or any(guards.values())
    if is_unusual or end.ending != usual_ending(end.outcome, first.mode):
        entry.details = _json(_details(call, record) | guards)
    if record.origin.journal == "values":
        entry.arguments = json.dumps([_with_values(item, end) for item in end.tries])
        # With its schema, a call can be checked again under another policy.
        entry.schema = end.tries[0].spec.schema if end.tries[0].spec else None
    return entry


def _json(details: dict[str, Any]) -> str:
    return json.dumps({key: value for key, value in details.items() if value})


def _healed(record: RequestRecord) -> tuple[str, ...] | None:
    return record.healing and record.healing.healings


def _details(call: CallRecord, record: RequestRecord) -> dict[str, Any]:
    end, last = call.end, tool_name(call.end.tries[-1])
    last_asked = {told.item: told.asked for told in end.told}
    return {
        "changed": list(dict.fromkeys(printable(change.field) for change in end.changes)),
        "stopped_short": call.after_a_stop,
        "healed": _healed(record),
        "cost_unreported": call.is_cost_unreported,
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
    if end.choice:
        kept["choice"] = end.choice
    if item.spec:
        kept |= {name: True for name in ("for_agent", "strict") if getattr(item.spec, name)}
    if isinstance(item, CheckedCall):
        call = item.call
        kept |= {"name": call.name[:256], "untyped": sorted(call.untyped)}
        if call.sent_as:
            kept["sent_as"] = {"name": call.sent_as.name[:MAX_KEPT_CHARACTERS], "raw": call.sent_as.arguments[:256]}
        if end.ending == "passed-through" and item is end.tries[-1]:
            kept["passed"] = item.as_delivered().arguments[:MAX_KEPT_CHARACTERS]
    return kept
