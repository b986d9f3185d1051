"""One request's spans: its own, with a child for each attempt and for each call.

An attempt's span opens before it is sent, because upstream is told its id. The session's events supply the rest.
"""

import time
from collections import deque
from dataclasses import dataclass

from opentelemetry import propagate
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, format_trace_id, set_span_in_context
from starlette.types import Scope

from proxy.dialects.base import Request
from proxy.http.headers import Headers
from proxy.observe.labels import printable, tool_name
from proxy.observe.tracing import attributes
from proxy.session.events import AttemptEnded, CallEnded, ChecksEnded, HealingEnded, Listener


@dataclass(slots=True)
class _OpenAttempt:
    span: Span
    replaced_at: int | None = None
    """When the next attempt began. A request with no session has no event to say when this one ended."""


class RequestTrace(Listener):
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
        # Events are timed by a clock with no epoch.
        self._epoch = time.time_ns() - time.perf_counter_ns()
        self._checks_began: int | None = None

    def attempt_began(self, url: str, headers: Headers, request: Request | None) -> Headers:
        """The headers to send, which make upstream's spans children of this attempt."""
        if self._open:
            self._open[-1].replaced_at = time.time_ns()
        self._attempts += 1
        name, described = self._method, attributes.of_upstream(url, self._method, self._attempts)
        if request:
            name = f"{attributes.OPERATION} {printable(request.model)}".strip()
            described |= attributes.of_model_request(request)
        span = self._tracer.start_span(name, self._as_parent, SpanKind.CLIENT, described)
        self._open.append(_OpenAttempt(span))
        return _continuing(span, headers)

    def attempt_answered(self, status: int) -> None:
        _set_status(self._open[-1].span, status, lowest_error=400)

    def attempt_failed(self, code: str) -> None:
        _set_error(self._open[-1].span, code)

    def attempt_ended(self, event: AttemptEnded) -> None:
        if not self._open:
            return  # The client left before it was sent.
        span = self._open.popleft().span
        span.set_attributes(attributes.of_attempt(event))
        if event.failure:
            _set_error(span, event.failure)
        span.end(self._moment(event.began + event.seconds))

    def healing_ended(self, event: HealingEnded) -> None:
        self._span.set_attribute("toolmend.healed", event.healings)

    def checks_ended(self, event: ChecksEnded) -> None:
        self._checks_began = self._moment(event.began)
        self._span.set_attribute("toolmend.check_seconds", event.seconds)

    def call_ended(self, event: CallEnded) -> None:
        if not self._span.is_recording():
            return
        name, described = f"check_tool_call {tool_name(event.tries[0])}", attributes.of_call(event)
        span = self._tracer.start_span(name, self._as_parent, attributes=described, start_time=self._checks_began)
        if event.outcome == "exhausted":
            _set_error(span, event.upstream_failure or event.outcome)
        span.end()

    def end(self, app: str, api: str, status: int) -> None:
        for attempt in self._open:
            attempt.span.end(attempt.replaced_at)
        if route := attributes.ROUTES.get(api):
            self._span.update_name(f"{self._method} {route}")
        self._span.set_attributes({"toolmend.app": app, "toolmend.api": api})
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
