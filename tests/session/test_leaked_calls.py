"""Calls in the text, and calls that arrive as a provider's error."""

import pytest

from tests.support.replies import GOOD_AS_JSON, GOOD_AS_MARKUP, refused
from tests.support.requests import choosing
from tests.support.script import Says, fails
from tests.support.tools import GOOD, OSLO


def test_a_bad_call_in_markup_is_reprompted(play):
    played = play(Says(GOOD_AS_MARKUP.replace("3", '"soon"')), Says(GOOD_AS_MARKUP))
    assert (played.calls, played.text, played.outcome) == ([OSLO], "", "reprompted")


@pytest.mark.parametrize(
    "text",
    [f"So:\n```xml\n{GOOD_AS_MARKUP}\n```", f"<think>{GOOD_AS_MARKUP}</think>No.", f"{GOOD_AS_JSON} is the syntax."],
)
def test_a_call_that_is_only_spoken_of_stays_text(play, text):
    played = play(Says(text))
    assert (played.text, played.calls, played.report) == (text, [], None)


def test_beside_a_native_call_text_is_text(play):
    played = play(Says(GOOD_AS_MARKUP, GOOD))
    assert (played.text, played.calls) == (GOOD_AS_MARKUP, [OSLO])


def test_nothing_is_recovered_under_tool_choice_none(play):
    played = play(Says(GOOD_AS_MARKUP), **choosing(play, "none"))
    assert (played.text, played.calls, played.attempts) == (GOOD_AS_MARKUP, [], 1)


def test_a_reply_that_is_to_be_json_stays_json(play):
    schema = {"type": "json_schema", "schema": {"type": "object"}}
    asked = {
        "chat": {"response_format": {"type": "json_object"}},
        "responses": {"text": {"format": schema}},
        "messages": {"output_config": {"format": schema}},
    }
    assert play(Says(GOOD_AS_JSON), request=asked[play.api]).text == GOOD_AS_JSON


@pytest.mark.parametrize(("setting", "recovered"), [("all", [1, 1]), ("markup", [1, 0]), ("off", [0, 0])])
def test_recover_calls_chooses_what_is_recovered(play, setting, recovered):
    assert [len(play(Says(text), recover_calls=setting).calls) for text in (GOOD_AS_MARKUP, GOOD_AS_JSON)] == recovered


@pytest.mark.parametrize(
    "error",
    [
        refused("I will call it"),
        refused(""),
        refused(GOOD_AS_JSON.replace("3", "30")),
        fails(500, 'Failed to parse input at pos 12: {"city": '),
        fails(500, "error parsing tool call: raw='{\"city\"', err=unexpected end"),
    ],
    ids=["groq prose", "groq empty", "groq call", "llama.cpp", "ollama"],
)
def test_a_providers_bad_call_error_is_reprompted(play, error):
    played = play(error, Says(GOOD))
    assert (played.calls, played.outcome) == ([OSLO], "reprompted")


def test_a_refused_call_with_one_reading_is_repaired(play):
    played = play(refused(GOOD_AS_JSON.replace("3", '"3"')))
    assert (played.calls, played.outcome) == ([OSLO], "repaired")


@pytest.mark.parametrize("choice", ["named", "allowed"])
def test_a_leaked_call_to_a_tool_that_tool_choice_rules_out_is_reprompted(play, choice):
    retry = GOOD_AS_MARKUP.replace("get_weather", "get_time").replace("city", "zone")
    assert [name for name, _ in play(Says(GOOD_AS_MARKUP), Says(retry), **choosing(play, choice)).calls] == ["get_time"]
