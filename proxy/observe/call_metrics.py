"""Counts attempts and calls."""

from proxy.observe.labels import Labels
from proxy.observe.metrics import Metrics
from proxy.session.calls import CheckedCall
from proxy.session.events import AttemptEnded, CallEnded, ChecksEnded, Finding, HealingEnded, Listener


class CallMetrics(Listener):
    def __init__(self, metrics: Metrics, labels: Labels) -> None:
        self._metrics = metrics
        self._labels = labels
        self._of_calls = metrics.tool_calls, metrics.violations, metrics.repairs
        self._of_answers = metrics.answers, metrics.answer_violations, metrics.answer_repairs

    def attempt_ended(self, event: AttemptEnded) -> None:
        origin = event.origin
        self._metrics.upstream_took(origin.app, origin.api, event.seconds)
        if event.is_retry:
            model = self._labels.model(origin.model)
            self._metrics.reprompts(origin.app, model).inc()
            self._metrics.reprompt_tokens(origin.app, model).inc(event.tokens)
        if event.retry_model:
            self._count_retry_model(event, event.retry_model)
        if event.failure:
            attempt = "retry" if event.is_retry else "first"
            self._metrics.upstream_failures(origin.app, origin.api, attempt, event.failure).inc()

    def _count_retry_model(self, event: AttemptEnded, retry_model: str) -> None:
        labels = event.origin.app, self._labels.model(event.origin.model), retry_model
        self._metrics.retry_model_reprompts(*labels, "failed" if event.failure else "answered").inc()
        self._metrics.retry_model_tokens(*labels).inc(event.tokens)

    def healing_ended(self, event: HealingEnded) -> None:
        if not event.helped:
            return
        model = self._labels.model(event.origin.model)
        for healing in event.healings:
            self._metrics.healed_requests(event.origin.app, model, healing).inc()

    def checks_ended(self, event: ChecksEnded) -> None:
        self._metrics.check_seconds(event.origin.app, event.origin.api).observe(event.seconds)

    def call_ended(self, event: CallEnded) -> None:
        app, first = event.origin.app, event.tries[0]
        tool, model = self._tool(first), self._labels.model(event.origin.model)
        outcomes, violations, repairs = self._of_answers if first.is_answer else self._of_calls
        outcomes(app, model, tool, event.outcome, first.mode).inc()
        if event.upstream_failure:
            self._metrics.calls_lost_upstream(app, tool).inc()
        for finding in event.findings:
            violations(app, tool, self._labels.field(_declared_part(finding)), finding.kind).inc()
        for finding in event.applied_repairs:
            repairs(app, tool, finding.name).inc()
        self._count_broken_rules(event, tool)
        if event.conflicts:
            self._metrics.schema_conflicts(app, tool).inc()

    def later_call_ended(self, event: CallEnded) -> None:
        # No call of the first reply bears such a denial, and it must not go uncounted.
        if event.outcome == "denied":
            self.call_ended(event)
            return
        self._count_broken_rules(event, self._tool(event.tries[0]))

    def _tool(self, item: CheckedCall) -> str:
        """Metrics are open, so no label holds what a model wrote. The journal has those names."""
        is_known = item.tool is not None and (item.tool.is_listed or item.version > 0)
        return self._labels.tool(item) if is_known else "(unlisted)"

    def _count_broken_rules(self, event: CallEnded, tool: str) -> None:
        for rule in event.broken_rules:
            self._metrics.broken_rules(event.origin.app, tool, rule.policy, rule.name, rule.mode).inc()


def _declared_part(finding: Finding) -> str:
    ends_in_the_models_key = finding.kind == "extra" or (finding.kind == "name" and not finding.repaired)
    if not (finding.field and ends_in_the_models_key):
        return finding.field
    return "".join(finding.field.rpartition(".")[:2]) + "*"
