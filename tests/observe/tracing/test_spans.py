"""The spans, as they arrive over OTLP."""

import socket
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from proxy.observe.tracing.switch import wanted_exporters
from tests.support.provider import Provider
from tests.support.script import Says, Sends, fails
from tests.support.sdks import ERRORS
from tests.support.server import App, Server, eventually, free_port
from tests.support.tools import BAD, GOOD, SLOPPY, chat_request

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CALLER = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "vendor=1", "baggage": "team=a%20b;x"}


class Receiver(Provider):
    def reset(self):
        super().reset()
        self.improvise = lambda received: Sends(b"")

    @property
    def resources(self):
        return [one for sent in self.requests for one in ExportTraceServiceRequest.FromString(sent.body).resource_spans]

    def spans_of(self, request_id):
        """The request's span, and its children in the order of their starts."""

        def arrived():
            spans = [span for one in self.resources for scope in one.scope_spans for span in scope.spans]
            for root in spans:
                if attributes(root).get("toolmend.id") == request_id:
                    children = [span for span in spans if span.parent_span_id == root.span_id]
                    return [root, *sorted(children, key=lambda span: span.start_time_unix_nano)]
            return None

        return eventually(arrived)


def attributes(holder):
    def plain(value):
        held = getattr(value, value.WhichOneof("value"))
        return list(map(plain, held.values)) if value.HasField("array_value") else held

    return {pair.key: plain(pair.value) for pair in holder.attributes}


@pytest.fixture(scope="module")
def receiver():
    running = Receiver()
    yield running
    running.close()


@pytest.fixture(scope="module")
def server(running_provider, receiver, tmp_path_factory):
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url.removesuffix("/v1"), "OTEL_BSP_SCHEDULE_DELAY": "20"}
    traced = Server(tmp_path_factory.mktemp("traced"), running_provider.url, **variables)
    yield traced
    traced.stop()


def test_a_reprompted_request_continues_the_callers_trace(app, client, provider, receiver):
    app.configure(retry_model="large", max_retries=1)
    provider.play(Says(BAD), Says(SLOPPY, tokens=(150, 12)))
    client.ask(extra_headers=CALLER)
    (entry,) = app.journal(1, trace_id=TRACE)
    root, first, call, retry = spans = receiver.spans_of(entry["id"])

    assert [span.name for span in spans] == [
        {"ollama": "POST /api/chat", "gemini": "POST /{version}/models/{model}:generateContent"}.get(
            client.api, f"POST /v1/{client.path}"
        ),
        "chat m",
        "check_tool_call get_weather",
        "chat large",
    ]
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    assert (root.parent_span_id.hex(), root.kind, first.kind) == (PARENT, Span.SPAN_KIND_SERVER, Span.SPAN_KIND_CLIENT)
    assert first.start_time_unix_nano < first.end_time_unix_nano <= retry.start_time_unix_nano
    assert retry.start_time_unix_nano < retry.end_time_unix_nano <= root.end_time_unix_nano
    for request, attempt in zip(provider.requests, (first, retry), strict=True):
        assert request.headers.items() >= (CALLER | {"traceparent": f"00-{TRACE}-{attempt.span_id.hex()}-01"}).items()

    usage = {"gen_ai.usage.input_tokens": 150, "gen_ai.usage.output_tokens": 12}
    assert attributes(retry).items() >= {"gen_ai.operation.name": "chat", "toolmend.reprompt": True, **usage}.items()
    told = {"toolmend.outcome": "reprompted", "toolmend.faults": ["days: type"], "toolmend.repairs": ["quoted-number"]}
    assert attributes(call).items() >= told.items()
    assert not any(secret in str(spans) for secret in ("Oslo", "soon", "Please help", "sk-test-key"))


def test_a_request_with_no_trace_begins_one_and_shows_values_if_asked(app, provider, receiver):
    app.configure(journal="values")
    provider.play(Says(SLOPPY))
    request_id = app.post("chat/completions", json=chat_request()).headers["x-toolmend-id"]
    root, _, call = receiver.spans_of(request_id)
    assert not root.parent_span_id
    assert app.journal(1)[0]["trace_id"] == app.server.log_lines(id=request_id)[0]["trace_id"] == root.trace_id.hex()
    values = {"toolmend.raw_arguments": SLOPPY.arguments, "gen_ai.tool.call.arguments": GOOD.arguments}
    assert attributes(call).items() >= values.items()
    assert attributes(receiver.resources[-1].resource)["service.name"] == "toolmend"


def test_a_failed_retry_marks_the_attempt_the_call_and_the_request(app, client, provider, receiver):
    provider.play(Says(BAD), fails(503))
    with pytest.raises(ERRORS):
        client.ask()
    spans = receiver.spans_of(app.journal(1)[0]["id"])
    assert [attributes(span).get("error.type") for span in spans] == ["503", None, "503", "503"]
    assert [span.status.code == Status.STATUS_CODE_ERROR for span in spans] == [True, False, True, True]


def test_forwarded_requests_are_traced_without_their_query(app, provider, receiver):
    provider.play(Sends({"data": []}), Says("Hello."))
    listed = app.server.http.get(f"{app.url}/v1/models?key=s3cret")
    spans = receiver.spans_of(listed.headers["x-toolmend-id"])
    assert [span.name for span in spans] == ["GET", "GET"]
    assert "s3cret" not in str(spans)
    said = app.post("chat/completions", json={"model": "m", "messages": [{"role": "user", "content": "Hi."}]})
    assert receiver.spans_of(said.headers["x-toolmend-id"])[1].name == "chat m"


def test_an_unreachable_upstream_is_an_error_of_the_attempt(app, receiver):
    app.configure(upstream=f"http://127.0.0.1:{free_port()}/v1")
    spans = receiver.spans_of(app.post("embeddings", json={}).headers["x-toolmend-id"])
    assert [attributes(span)["error.type"] for span in spans] == ["502", "upstream_unreachable"]


def test_a_trace_that_the_caller_does_not_sample_is_passed_on_and_not_exported(app, provider, receiver):
    provider.play(Says(GOOD), Says(GOOD))
    app.post("chat/completions", json=chat_request(), headers={"traceparent": f"00-{'ab' * 16}-{PARENT}-00"})
    receiver.spans_of(app.post("chat/completions", json=chat_request()).headers["x-toolmend-id"])
    _, trace_id, _, flags = provider.requests[0].headers["traceparent"].split("-")
    assert (trace_id, flags) == ("ab" * 16, "00")
    assert not any(bytes.fromhex(trace_id) in sent.body for sent in receiver.requests)


def test_a_collector_that_never_answers_holds_up_nothing(start, provider):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        app = App(start(OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, OTEL_EXPORTER_OTLP_TIMEOUT="600"), "team")
        provider.play(Says(GOOD))
        assert app.post("chat/completions", json=chat_request()).status_code == 200
        app.server.process.terminate()
        app.server.process.wait(25)


def test_without_the_extra_it_warns_and_serves(start, provider):
    without = "import sys; sys.modules['opentelemetry.sdk'] = None; import proxy.cli.main; proxy.cli.main.app()"
    own = start(command=[sys.executable, "-c", without], OTEL_TRACES_EXPORTER="console")
    provider.play(Says(GOOD))
    own.http.post("/v1/chat/completions", json=chat_request(), headers=CALLER)
    assert provider.requests[0].headers.items() >= CALLER.items()
    assert "`otel` extra" in own.log_lines(level="warning")[0]["message"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SERVICE_NAME": "shop", "EXPORTER_OTLP_ENDPOINT": ""}, []),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": "x"}, ["otlp_proto_http"]),
        ({"TRACES_EXPORTER": "otlp, console", "EXPORTER_OTLP_PROTOCOL": "grpc"}, ["otlp_proto_grpc", "console"]),
        ({"EXPORTER_OTLP_ENDPOINT": "x", "TRACES_EXPORTER": "none"}, []),
        ({"EXPORTER_OTLP_ENDPOINT": "x", "SDK_DISABLED": "True"}, []),
    ],
)
def test_the_variables_choose_the_exporters(monkeypatch, variables, expected):
    monkeypatch.setattr("os.environ", {f"OTEL_{name}": value for name, value in variables.items()})
    assert wanted_exporters() == expected
