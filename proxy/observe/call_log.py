"""Writes one log line for each checked call, each healed request and failed retry."""

from typing import Any

from cachetools import LRUCache

from proxy.observe.labels import printable, tool_name
from proxy.observe.logs import log
from proxy.repair.excerpts import excerpt
from proxy.session.calls import CheckedCall
from proxy.session.events import AttemptEnded, CallEnded, HealingEnded, Listener, Origin
from proxy.session.failures import STREAM_ERROR

_MAX_LOGGED_CHARACTERS = 2000


class CallLog(Listener):
    def __init__(self) -> None:
        self._warned_schemas: LRUCache[int, bool] = LRUCache(10_000)

    def attempt_ended(self, event: AttemptEnded) -> None:
        if event.failure and event.is_retry:
            _warn_of_upstream("upstream: a retry failed", event)
        elif event.failure == STREAM_ERROR:
            _warn_of_upstream("upstream: the stream ended in an error", event)

    def call_ended(self, event: CallEnded) -> None:
        self._warn_of_schema(event.tries[-1])
        if event.conflicts:
            _warn_of_conflict(event)
        log.info("answer" if event.tries[0].is_answer else "tool_call", extra={"fields": _fields(event)})

    def later_call_ended(self, event: CallEnded) -> None:
        if event.broken_rules:
            self.call_ended(event)

    def healing_ended(self, event: HealingEnded) -> None:
        origin = event.origin
        fields = {
            **_about(origin),
            "healed": list(event.healings),
            "helped": event.helped,
            "from_memory": event.from_memory,
        }
        log.info("healed_request", extra={"fields": fields})

    def _warn_of_schema(self, item: CheckedCall) -> None:
        reason = item.verdict.unreadable
        if not reason or item.spec is None or hash(item.spec.schema) in self._warned_schemas:
            return
        self._warned_schemas[hash(item.spec.schema)] = True
        log.warning(
            "a schema can't be read in full", extra={"fields": {"tool": tool_name(item), "reason": reason[:300]}}
        )


def _warn_of_upstream(message: str, event: AttemptEnded) -> None:
    fields = _about(event.origin) | {"cause": event.failure}
    if event.retry_model:
        fields["retry_model"] = event.retry_model
    log.warning(message, extra={"fields": fields})


def _about(origin: Origin) -> dict[str, Any]:
    fields = {"id": origin.id, "app": origin.app, "model": printable(origin.model)}
    if origin.trace_id:
        fields["trace_id"] = origin.trace_id
    return fields


def _warn_of_conflict(event: CallEnded) -> None:
    item = event.tries[-1]
    fields = {"tool": tool_name(item), "version": item.version, "conflicts": list(map(printable, event.conflicts))}
    log.warning("schema_conflict", extra={"fields": _about(event.origin) | fields})


def _broken_rules(event: CallEnded) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for rule in event.broken_rules:
        names.setdefault("shadow_rules" if rule.in_shadow else "rules", []).append(rule.name)
    return names


def _fields(event: CallEnded) -> dict[str, Any]:
    origin, first = event.origin, event.tries[0]
    clean = event.final_arguments
    fields = {
        **_about(origin),
        "tool": tool_name(first),
        "outcome": event.outcome,
        "attempts": event.attempts,
        "missing": [printable(f.field) for f in event.findings if f.kind == "missing" and f.attempt == 1],
        "repairs": [finding.name for finding in event.applied_repairs],
        "raw_length": len(first.call.arguments),
        "clean_length": len(clean),
        **_broken_rules(event),
    }
    if event.retry_model:
        fields["retry_model"] = event.retry_model
    if event.upstream_failure:
        fields["upstream_failure"] = event.upstream_failure
    if first.mode != "enforce":
        fields["mode"] = first.mode
    if origin.journal == "values":
        fields["raw"] = excerpt(first.call.arguments, _MAX_LOGGED_CHARACTERS)
        fields["clean"] = excerpt(clean, _MAX_LOGGED_CHARACTERS)
    return fields
