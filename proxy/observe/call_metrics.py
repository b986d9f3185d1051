"""Counts attempts and calls."""

from proxy.core.model.findings import STOPPED
from proxy.core.model.prompt import OfferedTools
from proxy.observe.labels import Labels, names_in
from proxy.observe.metrics import Metrics
from proxy.records import NO_CALL
from proxy.turns import UNLISTED, WITHOUT_A_CALL, ReadRecord, TurnRecord


def count(request: ReadRecord, metrics: Metrics, labels: Labels) -> None:
    record, calls, turn, setbacks = request
    app, api = record.origin.app, record.origin.api
    # A request that is only forwarded must not use up the models' labels.
    model = labels.model(record.origin.model) if calls or record.healing or record.origin.may_call else ""
    for attempt in record.attempts:
        metrics.upstream_seconds(app, api).observe(attempt.seconds)
        if attempt.is_retry:
            metrics.reprompts(app, model).inc()
            if any(attempt.tokens):
                metrics.reprompt_tokens(app, model).inc(sum(attempt.tokens))
            else:
                metrics.unreported_reprompts(app, model).inc()
        if attempt.retry_model:
            metrics.retry_model_reprompts(
                app, model, attempt.retry_model, "failed" if attempt.failure else "answered"
            ).inc()
            if any(attempt.tokens):
                metrics.retry_model_tokens(app, model, attempt.retry_model).inc(sum(attempt.tokens))
        if attempt.failure:
            metrics.upstream_failures(app, api, "retry" if attempt.is_retry else "first", attempt.failure).inc()
    if record.healing and record.healing.helped:
        for healing in record.healing.healings:
            metrics.healed_requests(app, model, healing).inc()
    if calls:
        metrics.check_seconds(app, api).observe(record.check_seconds)
    if turn and record.origin.offered and record.origin.may_call:
        _count_turn(turn, record.origin.offered, app, model, metrics, labels)
        if turn.stopped_short and not any(call.after_a_stop for call in calls):
            metrics.stopped_short(app, model, "not-asked").inc()
    for setback in setbacks:
        metrics.fruitless_calls(
            app, labels.model(setback.model), labels.tool(setback.tool, setback.version), setback.kind
        ).inc()

    for call in calls:
        first, end = call.first, call.end
        # Metrics are open, so no label holds what a model wrote. The journal has those names.
        is_known = call.is_answer or (first.tool is not None and (first.tool.is_listed or first.terms.version > 0))
        tool = labels.tool_of(call) if is_known else UNLISTED if call.is_call else NO_CALL
        for rule in call.broken_rules:
            metrics.broken_rules(app, tool, rule.policy, rule.name, rule.mode).inc()
        for found in call.limits:
            metrics.limited_calls(app, found.rule.policy, found.rule.name, "within" if found.held else "over").inc()
        if call.after_a_stop:
            metrics.stopped_short(app, model, call.after_a_stop).inc()
        # No call of the first reply bears a later one's denial or hold, and that must not go uncounted.
        if end.source != "first-reply" and end.outcome not in STOPPED:
            continue
        if end.attempts > 1:
            metrics.retried_calls(app, model, tool, end.outcome).inc()
        if call.retry_tokens:
            metrics.retried_call_tokens(app, model, tool).inc(call.retry_tokens)
        if not call.is_call:
            continue

        outcomes, violations, repairs = metrics.of_answers if call.is_answer else metrics.of_calls
        outcomes(app, model, tool, end.outcome, first.mode).inc()
        for finding in call.findings:
            field = finding.field
            ends_in_the_models_key = finding.kind == "extra" or (finding.kind == "name" and not finding.repaired)
            if field and ends_in_the_models_key:
                field = "".join(field.rpartition(".")[:2]) + "*"
            violations(app, tool, labels.field(field), finding.kind).inc()
        for repair in call.applied_repairs:
            repairs(app, tool, repair).inc()
        if call.upstream_failure and end.outcome == "exhausted":
            metrics.calls_lost_upstream(app, tool).inc()
        if call.conflicts:
            metrics.schema_conflicts(app, tool).inc()


def _count_turn(
    turn: TurnRecord, offered: OfferedTools, app: str, model: str, metrics: Metrics, labels: Labels
) -> None:
    metrics.turns(app, model, turn.result).inc()
    if turn.reprompts:
        metrics.reprompted_turns(app, model, "recovered" if turn.recovered else "lost").inc()
    if turn.result in WITHOUT_A_CALL:
        for tool in {labels.offered_tool(name) for name in names_in(offered)}:
            metrics.turns_without_call(app, model, tool, turn.result).inc()
