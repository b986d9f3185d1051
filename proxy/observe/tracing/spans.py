"""One request's spans: its own, with a child for each attempt and for each call.

An attempt's span opens before it is sent, because upstream is told its id. The request's record supplies the rest.
"""

import time
from collections import deque
from dataclasses import dataclass

from opentelemetry import propagate
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, format_trace_id, set_span_in_context
from starlette.types import Scope

from proxy.core.model.excerpts import printable
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.http.headers import Headers
from proxy.observe.labels import OTHER
from proxy.observe.tracing import attributes
from proxy.records import RequestRecord


@dataclass(slots=True)
class _OpenAttempt:
    span: Span
    replaced_at: int | None = None
    """When the next attempt began. The record of a request that is only forwarded does not say when this one ended."""


class RequestTrace:
    def __init__(self, tracer: Tracer, scope: Scope, request_id: str) -> None:
        self._tracer = tracer
        self._method = attributes.method_of(scope)
        self._span = tracer.start_span(
            self._method,
            propagate.extract(_carrier(scope["headers"])),
            SpanKind.SERVER,
            attributes.of_request(scope, request_id),
        )
        self.id = format_trace_id(self._span.get_span_context().trace_id)
        self._as_parent = set_span_in_context(self._span)
        self._open: deque[_OpenAttempt] = deque()
        self._attempts = 0
        # Records are timed by a clock with no epoch.
        self._epoch = time.time_ns() - time.perf_counter_ns()

    def attempt_began(self, url: str, headers: Headers, dialect: Dialect | None, request: Request | None) -> Headers:
        """The headers to send, which make upstream's spans children of this attempt."""
        if self._open:
            self._open[-1].replaced_at = time.time_ns()
        self._attempts += 1
        name, described = self._method, attributes.of_upstream(url, self._method, self._attempts)
        if dialect and request:
            name = f"{attributes.OPERATION} {printable(request.model)}".strip()
            described |= attributes.of_model_request(dialect, request)
        span = self._tracer.start_span(name, self._as_parent, SpanKind.CLIENT, described)
        self._open.append(_OpenAttempt(span))
        return _continuing(span, headers)

    def attempt_answered(self, status: int) -> None:
        _set_status(self._open[-1].span, status, lowest_error=400)

    def attempt_failed(self, code: str) -> None:
        _set_error(self._open[-1].span, code)

    def add(self, record: RequestRecord) -> None:
        # The client may have left before an attempt was sent.
        for attempt in record.attempts[: len(self._open)] if record.was_checked else ():
            span = self._open.popleft().span
            span.set_attributes(attributes.of_attempt(attempt))
            if attempt.failure:
                _set_error(span, attempt.failure)
            span.end(self._moment(attempt.began + attempt.seconds))
        if record.healing:
            self._span.set_attribute("toolmend.healed", record.healing.healings)

        for call in record.calls() if self._span.is_recording() else ():
            if call.end.source != "first-reply":
                continue
            self._span.set_attribute("toolmend.check_seconds", record.check_seconds)
            described = attributes.of_call(call, with_values=record.origin.journal == "values")
            began = self._moment(record.checks_began)
            span = self._tracer.start_span(
                f"check_tool_call {call.tool}", self._as_parent, attributes=described, start_time=began
            )
            if call.end.outcome == "exhausted":
                _set_error(span, call.upstream_failure or call.end.outcome)
            span.end()

    def end(self, app: str, dialect: Dialect | None, status: int) -> None:
        for attempt in self._open:
            attempt.span.end(attempt.replaced_at)
        if dialect:
            self._span.update_name(f"{self._method} {dialect.route}")
        self._span.set_attributes({"toolmend.app": app, "toolmend.api": dialect.name if dialect else OTHER})
        _set_status(self._span, status, lowest_error=500)
        self._span.end()

    def _moment(self, seconds: float) -> int:
        return self._epoch + int(seconds * 1e9)


def _carrier(headers: Headers) -> dict[str, list[str]]:
    carrier: dict[str, list[str]] = {}
    for name, value in headers:
        carrier.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))
    return carrier


def _continuing(span: Span, headers: Headers) -> Headers:
    injected: dict[str, str] = {}
    propagate.inject(injected, set_span_in_context(span))
    ours = {name.lower().encode(): value.encode() for name, value in injected.items()}
    return [pair for pair in headers if pair[0] not in ours] + list(ours.items())


def _set_status(span: Span, status: int, *, lowest_error: int) -> None:
    span.set_attribute("http.response.status_code", status)
    if status >= lowest_error:
        _set_error(span, str(status))


def _set_error(span: Span, kind: str) -> None:
    """With no message: upstream's may quote the prompt."""
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)
