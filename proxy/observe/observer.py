"""Tells metrics, log and journal how each call ended. All three get the same names."""

import time
from collections.abc import Callable

from cachetools import LRUCache

from proxy.journal.entries import JournalEntry, JournalFinding, attempts_with_values
from proxy.journal.writer import JournalWriter
from proxy.loop.examining import Checked
from proxy.loop.negotiation import Slot
from proxy.loop.tally import Tally
from proxy.observe.labels import Capped, invented_name, printable
from proxy.observe.logs import CallLog, log
from proxy.observe.metrics import Metrics
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import STRICT_NULL
from proxy.repair.names import qualified

_MAX_FINDINGS = 50


class Observer:
    def __init__(self, metrics: Metrics, journal: JournalWriter, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.metrics = metrics
        self._journal = journal
        self._call_log = CallLog()
        self._models, self._fields = Capped(100), Capped(500)
        # Invented names have their own cap, so that they can't crowd out the real tools.
        self._tools, self._invented_tools = Capped(250), Capped(30)
        self._warned: LRUCache[int, bool] = LRUCache(10_000)

    def exchange_ended(self, tally: Tally, slots: list[Slot]) -> None:
        metrics, app, model = self.metrics, tally.app, printable(tally.model)
        for seconds in tally.upstream_seconds:
            metrics.upstream_took(app, tally.api, seconds)
        if tally.retries:
            metrics.reprompts(app, self._models(model)).inc(tally.retries)
            metrics.reprompt_tokens(app, self._models(model)).inc(tally.retry_tokens)
        slots = [slot for slot in slots if slot.tries[0].mode != "off"]
        if slots:
            metrics.check_seconds(app, tally.api).observe(tally.check_seconds)
        sharing = sum(slot.attempts > 1 for slot in slots)
        for slot in slots:
            entry = self._entry(tally, model, slot, 1 / sharing if slot.attempts > 1 else 0)
            self._count(entry)
            self._log(entry, slot, with_values=tally.journal == "values")
            if tally.journal != "off":
                self._journal.add(entry)

    def _entry(self, tally: Tally, model: str, slot: Slot, share: float) -> JournalEntry:
        """`share` is the part of the retries' cost that this call bears."""
        first = slot.tries[0]
        if first.offer:
            tool = printable(qualified(first.offer.namespace, first.offer.name))
            counted_as = tool if first.version else self._tools(tool)
        else:
            tool = invented_name(first.call.name)
            counted_as = self._invented_tools(tool)
        keeps_values = tally.journal == "values"
        return JournalEntry(
            request_id=tally.id,
            at=self._clock(),
            app=tally.app,
            api=tally.api,
            model=model,
            tool=tool,
            tool_version=first.version,
            mode=first.mode,
            outcome=slot.outcome or "exhausted",
            attempts=slot.attempts,
            tokens=tally.tokens,
            retry_tokens=round(tally.retry_tokens * share),
            seconds=time.perf_counter() - tally.started,
            retry_seconds=tally.retry_seconds * share,
            findings=[found for number, item in enumerate(slot.tries, 1) for found in self._findings(item, number)],
            counted_as=(counted_as, self._models(model)),
            arguments=attempts_with_values(slot.tries) if keeps_values else None,
            schema=first.spec.schema if keeps_values and first.spec and first.verdict.faults else None,
        )

    def _findings(self, item: Checked, attempt: int) -> list[JournalFinding]:
        verdict = item.verdict
        if not verdict.repairs and not verdict.faults:
            return []
        found = [(r.kind, r.field, r.name, True) for r in verdict.repairs if r.name != STRICT_NULL]
        found = [(f.kind, f.field, f.code, False) for f in verdict.faults] + found
        return [
            JournalFinding(attempt, kind, printable(field), self._fields(printable(field)), name, repaired)
            for kind, field, name, repaired in list(dict.fromkeys(found))[:_MAX_FINDINGS]
        ]

    def _count(self, entry: JournalEntry) -> None:
        tool, model = entry.counted_as
        self.metrics.tool_calls(entry.app, model, tool, entry.outcome, entry.mode).inc()
        for finding in entry.findings:
            self.metrics.violations(entry.app, tool, finding.counted_as, finding.kind).inc()
        for finding in entry.applied_repairs:
            self.metrics.repairs(entry.app, tool, finding.name).inc()

    def _log(self, entry: JournalEntry, slot: Slot, *, with_values: bool) -> None:
        first, last = slot.tries[0], slot.last
        if (reason := last.verdict.unreadable) and last.spec and (key := hash(last.spec.schema)) not in self._warned:
            self._warned[key] = True
            log.warning(
                "a schema can't be read in full", extra={"fields": {"tool": entry.tool, "reason": reason[:300]}}
            )
        clean = last.verdict.arguments if entry.outcome not in ("withdrawn", "exhausted", "invalid") else ""
        fields = {
            "id": entry.request_id,
            "app": entry.app,
            "model": entry.model,
            "tool": entry.tool,
            "outcome": entry.outcome,
            "attempts": entry.attempts,
            "missing": [f.field for f in entry.findings if f.kind == "missing" and f.attempt == 1],
            "repairs": [finding.name for finding in entry.applied_repairs],
            "raw_length": len(first.call.arguments),
            "clean_length": len(clean),
        }
        if entry.mode != "enforce":
            fields["mode"] = entry.mode
        if with_values:
            fields |= {"raw": excerpt(first.call.arguments, 2000), "clean": excerpt(clean, 2000)}
        self._call_log.add(fields)
