"""The Prometheus metrics."""

import os
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client import disable_created_metrics as _disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector

from proxy.dialects.dialect import Dialect
from proxy.observe.labels import OTHER

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_MAX_SERIES = 5000
_FROM_OUTSIDE = ("model", "tool", "schema", "field")
_CHECK_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)
_UPSTREAM_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640)


class _Series:
    """A metric's series by label values. Capped labels still multiply, so their combinations are capped too."""

    def __init__(self, metric: Any, labels: tuple[str, ...]) -> None:
        self._metric = metric
        self._labels = labels
        self._known: dict[tuple[str, ...], Any] = {}

    def __call__(self, *values: str) -> Any:
        if series := self._known.get(values):
            return series
        if len(self._known) >= _MAX_SERIES:
            values = tuple(OTHER if n in _FROM_OUTSIDE else v for n, v in zip(self._labels, values, strict=True))
        self._known[values] = self._metric.labels(*values)
        return self._known[values]


class Metrics:
    def __init__(self) -> None:
        _disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self.requests = self._add(Counter, "requests", "Proxied requests.", "application api status")
        self.tool_calls = self._add(
            Counter, "tool_calls", "Calls of first replies, by how they ended.", "application model tool outcome mode"
        )
        self.violations = self._add(Counter, "violations", "Faults, repaired or not.", "application tool field kind")
        self.repairs = self._add(Counter, "repairs", "Repairs, by name.", "application tool repair")
        self.answers = self._add(
            Counter, "answers", "JSON answers, by how they ended.", "application model schema outcome mode"
        )
        self.answer_violations = self._add(
            Counter, "answer_violations", "Faults of answers, repaired or not.", "application schema field kind"
        )
        self.answer_repairs = self._add(Counter, "answer_repairs", "Repairs of answers.", "application schema repair")
        self.of_calls = self.tool_calls, self.violations, self.repairs
        self.of_answers = self.answers, self.answer_violations, self.answer_repairs
        self.broken_rules = self._add(
            Counter, "broken_rules", "Calls that broke a rule.", "application tool policy rule mode"
        )
        self.approvals = self._add(
            Counter,
            "approvals",
            "Approvals that were asked, approved, refused or used.",
            "application policy rule event",
        )
        self.approvals_waiting = self._add(
            Gauge, "approvals_waiting", "Approvals that wait now.", "application", multiprocess_mode="livemostrecent"
        )
        self.approval_webhooks = self._add(
            Counter, "approval_webhooks", "Tries to send the webhook.", "application result"
        )
        self.limited_calls = self._add(
            Counter, "limited_calls", "Calls within a limit, or over it.", "application policy limit result"
        )
        self.service_checks = self._add(
            Counter, "service_checks", "Requests to a policy's own checks.", "application policy check result"
        )
        self.schema_conflicts = self._add(
            Counter, "schema_conflicts", "Calls whose tool has schemas that contradict each other.", "application tool"
        )
        self.reprompts = self._add(Counter, "reprompts", "Extra upstream requests.", "application model")
        self.reprompt_tokens = self._add(Counter, "reprompt_tokens", "Tokens of re-prompts.", "application model")
        self.unreported_reprompts = self._add(
            Counter, "unreported_reprompts", "Re-prompts whose tokens upstream did not count.", "application model"
        )
        self.turns = self._add(
            Counter, "turns", "Requests that offered tools, by what the app got.", "application model result"
        )
        self.turns_without_call = self._add(
            Counter, "turns_without_call", "Those with no call, for each tool offered.", "application model tool result"
        )
        self.reprompted_turns = self._add(
            Counter, "reprompted_turns", "Those with re-prompts, by whether they helped.", "application model result"
        )
        self.retried_calls = self._add(
            Counter, "retried_calls", "Calls that were asked for again.", "application model tool outcome"
        )
        self.retried_call_tokens = self._add(
            Counter, "retried_call_tokens", "Tokens of their re-prompts.", "application model tool"
        )
        self.fruitless_calls = self._add(
            Counter, "fruitless_calls", "Calls that failed, or were repeated in vain.", "application model tool result"
        )
        self.stopped_short = self._add(
            Counter, "stopped_short", "Turns that announced a call and made none.", "application model result"
        )
        self.healed_requests = self._add(
            Counter, "healed_requests", "Requests that upstream took once healed.", "application model healing"
        )
        self.retry_model_reprompts = self._add(
            Counter,
            "retry_model_reprompts",
            "Re-prompts to --retry-model.",
            "application model retry_model result",
        )
        self.retry_model_tokens = self._add(
            Counter, "retry_model_tokens", "Tokens of --retry-model.", "application model retry_model"
        )
        self.upstream_failures = self._add(
            Counter, "upstream_failures", "Attempts that upstream failed or refused.", "application api attempt cause"
        )
        self.calls_lost_upstream = self._add(
            Counter, "calls_lost_upstream", "Exhausted calls whose retry upstream failed.", "application tool"
        )
        self.check_seconds = self._add(
            Histogram,
            "check_seconds",
            "Time spent checking a request's calls.",
            "application api",
            buckets=_CHECK_BUCKETS,
        )
        self.upstream_seconds = self._add(
            Histogram, "upstream_seconds", "Time of one attempt.", "application api", buckets=_UPSTREAM_BUCKETS
        )
        self.open_streams = self._add(
            Gauge, "open_streams", "Streams that are open now.", "application api", multiprocess_mode="livesum"
        )
        self.journal_dropped = Counter(
            "toolmend_journal_dropped", "Journal entries that the database could not take.", registry=self._registry
        )
        self.database_up = Gauge(
            "toolmend_database_up",
            "1 if the database answers and takes writes.",
            registry=self._registry,
            multiprocess_mode="livemin",
        )
        self.config_valid = Gauge(
            "toolmend_config_valid",
            "0 if the last reload was refused.",
            registry=self._registry,
            multiprocess_mode="livemin",
        )
        self.config_valid.set(1)

    def exposition(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)

    def _add(self, kind: Any, name: str, text: str, labels: str, **options: Any) -> _Series:
        names = tuple(labels.split())
        return _Series(kind(f"toolmend_{name}", text, names, registry=self._registry, **options), names)


class Visit:
    """Counts one request. `status` overrides the one that was sent, for a stream that ended in an error."""

    __slots__ = ("_metrics", "_open", "app", "dialect", "speaks", "status")

    def __init__(self, metrics: Metrics) -> None:
        self.app = OTHER
        self.dialect: Dialect | None = None
        self.speaks: Dialect | None = None
        """The client's API, also on a route that is not checked."""
        self.status = 0
        self._metrics = metrics
        self._open: Any = None

    def stream_opened(self) -> None:
        self._open = self._metrics.open_streams(self.app, self.dialect.name if self.dialect else OTHER)
        self._open.inc()

    def ended(self, status: int) -> None:
        if self._open:
            self._open.dec()
        self._metrics.requests(self.app, self.dialect.name if self.dialect else OTHER, str(status)).inc()
