"""`/admin/check` says what the proxy does."""

import json

import pytest

from tests.support.provider import Received
from tests.support.script import Says, call
from tests.support.server import toolmend
from tests.support.tools import BAD, CLOCK, GOOD, SLOPPY, TICKET, WEATHER, asking_for, chat_request

FENCED = '```json\n{"title": "Slow", "priority": "LOW"}\n```'
CALLS = [
    GOOD,
    SLOPPY,
    BAD,
    call("GetWeather", city="Oslo", days=3),
    call("nothing"),
    call("get_weather", city="Rome", days=7),
]
RULES = {"rules": [{"check": "args.days < 7", "on_fail": "deny"}]}


def tried(app, name, arguments, **fields):
    return app.admin("POST", "check", json={"name": name, "arguments": arguments, **fields}).json()


def told(requests: list[Received]):
    return requests[1].feedback[0] if len(requests) > 1 else None


@pytest.mark.parametrize(
    ("settings", "policy"),
    [
        ({}, RULES),
        ({}, {"mode": "shadow", **RULES}),
        ({}, {"mode": "off"}),
        ({"mode": "shadow"}, {}),
        ({"mode": "off"}, {"mode": "enforce"}),
        ({"language": "zh"}, {}),
        ({"feedback_template": "Mend: {errors}", "unknown_tools": "pass"}, {}),
        ({"max_retries": 0, "on_exhausted": "passthrough"}, {}),
        ({"max_retries": 0, "on_exhausted": "error"}, {}),
        ({"max_retries": 0}, {"fallback": {"name": "get_time", "arguments": {"zone": "UTC"}}}),
        ({"profile": "agent"}, {}),
    ],
    ids=json.dumps,
)
def test_a_trial_agrees_with_the_proxy(app, provider, settings, policy):
    app.configure(**settings)
    app.register(CLOCK)
    app.register(WEATHER, **policy)
    for sent in CALLS:
        provider.reset()
        provider.play(Says(sent), Says("Which day?"))
        reply = app.post("chat/completions", json=chat_request(CLOCK, WEATHER)).json()
        got = [
            found["function"]
            for choice in reply.get("choices", ())
            for found in choice["message"].get("tool_calls") or ()
        ]
        result = tried(app, sent.name, sent.arguments)
        assert (result["delivered"], result["feedback"]) == (next(iter(got), None), told(provider.requests)), sent


def test_in_shadow_the_outcome_is_what_would_have_been(app):
    app.register(WEATHER, mode="shadow")
    result = tried(app, SLOPPY.name, SLOPPY.arguments)
    assert (result["outcome"], result["mode"], result["arguments"]) == ("repaired", "shadow", SLOPPY.arguments)


def test_the_fault_in_a_definition_is_named(app):
    result = tried(app, "f", {"a": 1}, tool="parameters:\n  properties:\n    a: {type: intger}\n")
    (problem,) = result["problems"]
    assert (result["outcome"], problem["place"], problem["line"]) == ("unchecked", "parameters.properties.a.type", 3)


@pytest.mark.parametrize(
    "history",
    ["- {name: get_time, result: 9223372036854775807}", "calls: [{name: get_time, result: 9223372036854775807}]"],
)
def test_the_history_may_be_text(app, history):
    app.register(WEATHER, rules=[{"check": "calls.exists(c, c.result == 9223372036854775807)"}])
    assert tried(app, GOOD.name, GOOD.arguments, history="")["outcome"] == "invalid"
    assert tried(app, GOOD.name, GOOD.arguments, history=history)["outcome"] == "valid"
    assert tried(app, GOOD.name, GOOD.arguments, history="- 3")["error"]["problems"][0]["place"] == "history: calls.0"


@pytest.mark.parametrize("text", [FENCED, '{"title": "Slow"}', "No."])
def test_an_answer_is_tried_as_the_proxy_checks_it(app, provider, text):
    app.register(TICKET)
    provider.play(Says(text), Says(FENCED))
    request = {"model": "m", "messages": chat_request()["messages"], **asking_for("chat", TICKET["parameters"])}
    content = app.post("chat/completions", json=request).json()["choices"][0]["message"]["content"]
    result = tried(app, "Ticket", text, answer=True)
    if text == FENCED:
        assert (result["outcome"], result["arguments"]) == ("repaired", content)
    else:
        assert (result["outcome"], result["feedback"]) == (
            "invalid",
            provider.requests[1].json["messages"][-1]["content"],
        )
    assert tried(app, "Tiket", text, answer=True)["error"]["code"] == "invalid_document"


def test_the_command_checks_an_answer(tmp_path):
    (tmp_path / "ticket.json").write_text(json.dumps(TICKET))
    result = toolmend("check", "Ticket", "-", "--answer", "--tool", tmp_path / "ticket.json", stdin=FENCED)
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, 'repaired: {"title": "Slow", "priority": "low"}')
