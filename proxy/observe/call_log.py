"""One log line for each checked call, each healed request and failed retry."""

import logging
from typing import Any

from cachetools import LRUCache

from proxy.core.model.excerpts import excerpt, printable
from proxy.observe.logs import Line
from proxy.records import STREAM_ERROR, CallRecord, Origin, RequestRecord, tool_name

_MAX_LOGGED_CHARACTERS = 2000


class CallLog:
    def __init__(self) -> None:
        self._warned_schemas: LRUCache[int, bool] = LRUCache(10_000)

    def lines_of(self, record: RequestRecord, calls: list[CallRecord]) -> list[Line]:
        origin = record.origin
        about: dict[str, Any] = {"id": origin.id, "app": origin.app, "model": printable(origin.model)}
        if origin.trace_id:
            about["trace_id"] = origin.trace_id

        lines: list[Line] = []
        for attempt in record.attempts:
            if attempt.failure and (attempt.is_retry or attempt.failure == STREAM_ERROR):
                message = "upstream: a retry failed" if attempt.is_retry else "upstream: the stream ended in an error"
                retry_model = {"retry_model": attempt.retry_model} if attempt.retry_model else {}
                lines.append((logging.WARNING, message, about | {"cause": attempt.failure} | retry_model))
        if healing := record.healing:
            fields = {"healed": list(healing.healings), "helped": healing.helped, "from_memory": healing.from_memory}
            lines.append((logging.INFO, "healed_request", about | fields))

        for call in calls:
            if call.end.source != "first-reply" and not call.broken_rules:
                continue
            last = call.end.tries[-1]
            if (
                (reason := last.verdict.schema_problem)
                and last.spec
                and hash(last.spec.schema) not in self._warned_schemas
            ):
                self._warned_schemas[hash(last.spec.schema)] = True
                fields = {"tool": tool_name(last), "reason": reason[:300]}
                lines.append((logging.WARNING, "a schema can't be read in full", fields))
            if call.conflicts:
                conflicts = list(map(printable, call.conflicts))
                fields = {"tool": tool_name(last), "version": last.terms.version, "conflicts": conflicts}
                lines.append((logging.WARNING, "schema_conflict", about | fields))
            lines.append((logging.INFO, "answer" if call.is_answer else "tool_call", _fields(call, about, origin)))
        return lines


def _fields(call: CallRecord, about: dict[str, Any], origin: Origin) -> dict[str, Any]:
    first, clean = call.first, call.final_arguments
    fields = {
        **about,
        "tool": call.tool,
        "outcome": call.end.outcome,
        "attempts": call.end.attempts,
        "missing": [
            printable(found.field) for found in call.findings if found.kind == "missing" and found.attempt == 1
        ],
        "repairs": list(call.applied_repairs),
        "raw_length": len(first.sent),
        "clean_length": len(clean),
    }
    for rule in call.broken_rules:
        fields.setdefault("shadow_rules" if rule.in_shadow else "rules", []).append(rule.name)
    if call.after_a_stop:
        fields["stopped_short"] = call.after_a_stop
    if call.retry_model:
        fields["retry_model"] = call.retry_model
    if call.upstream_failure:
        fields["upstream_failure"] = call.upstream_failure
    if first.mode != "enforce":
        fields["mode"] = first.mode
    if origin.journal == "values":
        fields["raw"] = excerpt(first.sent, _MAX_LOGGED_CHARACTERS)
        fields["clean"] = excerpt(clean, _MAX_LOGGED_CHARACTERS)
    return fields
