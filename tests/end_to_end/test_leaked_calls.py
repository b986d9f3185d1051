"""Calls in the text, and calls that arrive as a provider's error."""

import json

import pytest

from tests.support.script import Says, Sends, fails
from tests.support.sdks import ERRORS
from tests.support.tools import GOOD, OSLO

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


def test_a_providers_bad_call_error_is_reprompted(client, provider):
    error = fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation="I will call it")
    provider.play(error, Says(GOOD), Says("Sunny."))
    seen = client.ask()
    assert (seen.calls, seen.outcome) == ([OSLO], "reprompted")
    assert client.go_on().text == "Sunny."


def test_a_bad_call_error_inside_a_stream_is_reprompted(api, app, provider):
    provider.play(Sends([{"type": "error", "error": {"message": "Failed.", "code": "tool_use_failed"}}]), Says(GOOD))
    assert api(app.url, stream=True).ask().calls == [OSLO]


def test_an_error_about_the_history_is_not_asked_again(client, provider):
    provider.play(fails(500, "Failed to parse tool call arguments as JSON"))
    with pytest.raises(ERRORS, match="Failed to parse tool call"):
        client.ask()
    assert len(provider.requests) == 1
