"""What is counted, logged and journalled when upstream fails a retry, and where `--retry-model` shows."""

import pytest

from tests.support.script import Says, Sends, fails
from tests.support.sdks import ERRORS, Chat
from tests.support.server import eventually
from tests.support.tools import BAD, GOOD


def warnings(app):
    return eventually(lambda: app.server.log_lines(level="warning", app=app.name))


def test_a_retrys_503_is_upstreams(app, client, provider):
    provider.play(Says("Let me see.", BAD), fails(503))
    with pytest.raises(ERRORS):
        client.ask()
    assert app.journal(1)[0]["upstream_failure"] == "503"
    assert app.metric("toolmend_requests_total") == app.metric("toolmend_requests_total", status="503") == 1
    assert app.metric("toolmend_upstream_failures_total", attempt="retry", cause="503") == 1
    assert app.metric("toolmend_calls_lost_upstream_total", tool="get_weather") == 1
    assert [(line["message"], line["cause"]) for line in warnings(app)] == [("upstream: a retry failed", "503")]


@pytest.mark.parametrize(
    ("before", "last", "attempt", "cause"),
    [
        ([], Sends([{"error": {"message": "overloaded"}}]), "first", "upstream_error"),
        ([Says(BAD)], Sends([{"error": {"message": "overloaded"}}]), "retry", "upstream_error"),
        ([Says(BAD)], Sends([b"data: <html>\n\n"]), "retry", "upstream_bad_reply"),
        ([Says(BAD)], Sends({"status": "busy"}), "retry", "upstream_bad_reply"),
    ],
)
def test_a_stream_that_fails_in_another_way_is_no_200(app, provider, before, last, attempt, cause):
    provider.play(*before, last)
    with pytest.raises(ERRORS):
        Chat(app.url, stream=True).ask()
    assert warnings(app)[0]["message"].startswith("upstream:")
    assert eventually(lambda: app.metric("toolmend_upstream_failures_total", attempt=attempt, cause=cause)) == 1
    assert app.metric("toolmend_requests_total", status="502") == 1


def test_the_retry_model_is_recorded(app, chat, provider):
    app.configure(retry_model="large")
    provider.play(Says(BAD), Says(BAD), Says(GOOD, tokens=(200, 20)), Says(BAD), Says(GOOD))
    chat.ask()
    chat.go_on()
    assert [(entry["model"], entry["retry_model"]) for entry in app.journal(2)] == [("m", None), ("m", "large")]
    assert app.metric("toolmend_reprompts_total", model="m") == 3
    assert app.metric("toolmend_retry_model_reprompts_total", retry_model="large", result="answered") == 1
    assert app.metric("toolmend_retry_model_tokens_total", model="m", retry_model="large") == 220


@pytest.mark.parametrize("status", [401, 403, 404, 429])
def test_the_retry_models_refusal_ends_as_at_the_cap(app, client, provider, status):
    app.configure(retry_model="large", max_retries=1, on_exhausted="passthrough")
    provider.play(Says(BAD), fails(status))
    assert client.ask().outcome == "exhausted"
    assert app.journal(1)[0].items() >= {"retry_model": "large", "upstream_failure": str(status)}.items()
    assert warnings(app)[0]["retry_model"] == "large"
    assert app.metric("toolmend_retry_model_reprompts_total", result="failed") == 1


@pytest.mark.parametrize(("max_retries", "status"), [(2, 401), (1, 503)], ids=["the app's own model", "an outage"])
def test_other_errors_of_a_retry_reach_the_app(app, chat, provider, max_retries, status):
    app.configure(retry_model="large", max_retries=max_retries, on_exhausted="passthrough")
    provider.play(Says(BAD), fails(status))
    with pytest.raises(ERRORS) as raised:
        chat.ask()
    assert raised.value.status_code == status
