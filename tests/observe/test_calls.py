"""A call has the same names in the reply, the metrics and the log."""

import json

from tests.support.script import Says, call
from tests.support.server import eventually
from tests.support.tools import GOOD, SLOPPY, chat_request


def test_the_metrics_of_a_repair_and_a_reprompt(client, provider, app):
    provider.play(Says(SLOPPY), Says(call("get_weather", days=3)), Says(GOOD))
    client.ask()
    client.go_on()
    weather, api = {"tool": "get_weather"}, {"api": client.api}
    assert app.metric("toolmend_requests_total", status="200", **api) == 2
    for outcome in ("repaired", "reprompted"):
        assert app.metric("toolmend_tool_calls_total", model="m", outcome=outcome, mode="enforce", **weather) == 1
    assert app.metric("toolmend_violations_total", field="days", kind="type", **weather) == 1
    assert app.metric("toolmend_violations_total", field="city", kind="missing", **weather) == 1
    assert app.metric("toolmend_repairs_total", repair="quoted-number", **weather) == 1
    assert app.metric("toolmend_reprompts_total", model="m") == 1
    assert app.metric("toolmend_check_seconds_count", **api) == 2
    assert app.metric("toolmend_upstream_seconds_count", **api) == 3


def test_each_call_has_one_log_line_with_no_values(app, provider):
    provider.play(Says(sent := call("get_weather", days="private")), Says(GOOD))
    request_id = app.post("chat/completions", json=chat_request()).headers["x-toolmend-id"]
    (line,) = eventually(lambda: app.server.log_lines(id=request_id))
    assert (line["tool"], line["outcome"], line["attempts"], line["missing"]) == (
        "get_weather",
        "reprompted",
        2,
        ["city"],
    )
    assert (line["raw_length"], line["clean_length"]) == (len(sent.arguments), len(GOOD.arguments))
    assert not any(text in json.dumps(line) for text in ("private", "Oslo", "Please help"))


def test_what_a_model_wrote_stays_on_its_line_in_a_text_log(start, provider):
    own = start("--log-format", "text", "--journal", "values", "--max-retries", 0)
    provider.play(Says(call("get_weather", city="a\nERROR forged\x1b[2J")))
    own.http.post("/v1/chat/completions", json=chat_request(model="m\nERROR forged"))
    line = eventually(lambda: [line for line in own.log.splitlines() if "forged" in line])
    assert len(line) == 1
    assert "tool=get_weather outcome=exhausted" in line[0]
    assert "\x1b" not in own.log
