"""Calls in the text, and calls that arrive as a provider's error."""

import json

import pytest

from tests.support.script import Says, Sends, fails
from tests.support.sdks import ERRORS, Chat
from tests.support.tools import CLOCK, GOOD, OSLO, WEATHER

BARE = json.dumps({"name": "get_weather", "arguments": OSLO[1]})
MARKUP = f"<tool_call>{BARE}</tool_call>"


@pytest.mark.parametrize(
    ("text", "left"),
    [(MARKUP, ""), (f"<think>Hm.</think>{BARE}", "<think>Hm.</think>")],
    ids=["alone", "after reasoning"],
)
def test_a_leaked_call_becomes_a_call_and_leaves_the_text(client, provider, text, left):
    provider.play(Says(text), Says("Sunny."))
    seen = client.ask()
    assert (seen.calls, seen.text, seen.finish, seen.repairs) == ([OSLO], left, "calls", ["leaked-call"])
    assert client.go_on().text == "Sunny."


@pytest.mark.parametrize("stands_by", [True, False])
def test_markup_beside_prose_is_a_question_for_the_model(client, provider, stands_by):
    text = f"Let me look.\n{MARKUP}\nThat is all."
    provider.play(Says(text), Says(GOOD if stands_by else "It was only an example."), Says("Sunny."))
    seen = client.ask()
    assert (seen.calls, seen.text) == (([OSLO], "Let me look.\nThat is all.") if stands_by else ([], text))
    assert client.go_on().text == "Sunny."


def test_a_bad_call_in_markup_is_reprompted(client, provider):
    provider.play(Says(MARKUP.replace("3", '"soon"')), Says(MARKUP))
    seen = client.ask()
    assert (seen.calls, seen.text, seen.outcome) == ([OSLO], "", "reprompted")


@pytest.mark.parametrize(
    "text",
    [f"```xml\n{MARKUP}\n```", f"<think>{MARKUP}</think>No.", f"{BARE} is the syntax."],
)
def test_a_call_that_is_only_spoken_of_stays_text(client, provider, text):
    provider.play(Says(text))
    seen = client.ask()
    assert (seen.text, seen.calls, seen.report) == (text, [], None)


def test_beside_a_native_call_text_is_text(client, provider):
    provider.play(Says(MARKUP, GOOD))
    seen = client.ask()
    assert (seen.text, seen.calls) == (MARKUP, [OSLO])


def test_nothing_is_recovered_under_tool_choice_none(client, provider):
    provider.play(Says(MARKUP))
    assert client.ask(choice="none").text == MARKUP


def test_a_reply_that_is_to_be_json_stays_json(client, provider):
    schema = {"type": "json_schema", "schema": {"type": "object"}}
    asked = {"chat": {"response_format": {"type": "json_object"}}, "responses": {"text": {"format": schema}}}
    provider.play(Says(BARE))
    assert client.ask(extra_body=asked.get(client.api, {"output_config": {"format": schema}})).text == BARE


@pytest.mark.parametrize(("setting", "recovered"), [("all", [1, 1]), ("markup", [1, 0]), ("off", [0, 0])])
def test_recover_calls_chooses_what_is_recovered(app, stream, provider, setting, recovered):
    app.configure(recover_calls=setting)
    provider.play(Says(MARKUP), Says(BARE))
    assert [len(Chat(app.url, stream).ask().calls) for _ in range(2)] == recovered


@pytest.mark.parametrize(
    "error",
    [
        fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation="I will call it"),
        fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation=""),
        fails(400, "Failed.", code="tool_use_failed", failed_generation=BARE.replace("3", "30")),
        fails(500, 'Failed to parse input at pos 12: {"city": '),
        fails(500, "error parsing tool call: raw='{\"city\"', err=unexpected end"),
    ],
    ids=["groq prose", "groq empty", "groq call", "llama.cpp", "ollama"],
)
def test_a_providers_bad_call_error_is_reprompted(client, provider, error):
    provider.play(error, Says(GOOD), Says("Sunny."))
    seen = client.ask()
    assert (seen.calls, seen.outcome) == ([OSLO], "reprompted")
    assert client.go_on().text == "Sunny."


def test_a_refused_call_with_one_reading_is_repaired(client, provider):
    provider.play(fails(400, "Failed.", code="tool_use_failed", failed_generation=BARE.replace("3", '"3"')))
    seen = client.ask()
    assert (seen.calls, seen.outcome) == ([OSLO], "repaired")


def test_a_bad_call_error_inside_a_stream_is_reprompted(api, app, provider):
    provider.play(Sends([{"type": "error", "error": {"message": "Failed.", "code": "tool_use_failed"}}]), Says(GOOD))
    assert api(app.url, stream=True).ask().calls == [OSLO]


def test_an_error_about_the_history_is_not_asked_again(client, provider):
    provider.play(fails(500, "Failed to parse tool call arguments as JSON"))
    with pytest.raises(ERRORS, match="Failed to parse tool call"):
        client.ask()
    assert len(provider.requests) == 1


def test_a_leaked_call_to_a_tool_that_tool_choice_rules_out_is_reprompted(client, provider):
    choice = {
        "chat": {"type": "function", "function": {"name": "get_time"}},
        "responses": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "get_time"}]},
        "messages": {"type": "tool", "name": "get_time"},
    }[client.api]
    provider.play(Says(MARKUP), Says(MARKUP.replace("get_weather", "get_time").replace("city", "zone")))
    assert [name for name, _ in client.ask(WEATHER, CLOCK, tool_choice=choice).calls] == ["get_time"]
