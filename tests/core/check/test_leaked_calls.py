"""Calls in the text, and calls that arrive as a provider's error."""

import pytest

from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_JSON, GOOD_AS_MARKUP, markup, refused
from tests.support.requests import choosing
from tests.support.results import (
    error_of,
    exhausted,
    repaired,
    reprompted,
    result_of,
    untouched,
    wire_ids,
    with_note,
    withdrawn,
)
from tests.support.retries import TIME, as_seen
from tests.support.script import Says, call, fails
from tests.support.tools import CLOCK, GOOD, OSLO, WEATHER, tool

chat = Playbook("chat")
responses = Playbook("responses")
PURGE = tool("purge", older_than="integer")


def fenced(text):
    return f"```json\n{text}\n```"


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


@pytest.mark.not_in("ollama")
def test_nothing_is_recovered_under_tool_choice_none(play):
    played = play(Says(GOOD_AS_MARKUP), **choosing(play, "none"))
    assert (played.text, played.calls, played.attempts) == (GOOD_AS_MARKUP, [], 1)


def test_a_reply_that_is_to_be_json_stays_json(play):
    schema = {"type": "json_schema", "schema": {"type": "object"}}
    asked = {
        "chat": {"response_format": {"type": "json_object"}},
        "responses": {"text": {"format": schema}},
        "messages": {"output_config": {"format": schema}},
        "ollama": {"format": "json"},
        "gemini": {"generationConfig": {"responseMimeType": "application/json"}},
    }
    assert play(Says(GOOD_AS_JSON), request=asked[play.api]).text == GOOD_AS_JSON


@pytest.mark.parametrize(("setting", "recovered"), [("all", [1, 1]), ("markup", [1, 0]), ("off", [0, 0])])
def test_recover_calls_chooses_what_is_recovered(play, setting, recovered):
    for text, is_recovered in zip((GOOD_AS_MARKUP, GOOD_AS_JSON), recovered, strict=True):
        played = play(Says(text), recover_calls=setting)
        assert result_of(played) == (repaired(GOOD) if is_recovered else untouched(text=text))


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
@pytest.mark.not_in("ollama")
def test_a_leaked_call_to_a_tool_that_tool_choice_rules_out_is_reprompted(play, choice):
    played = play(Says(GOOD_AS_MARKUP), Says(markup(TIME)), **choosing(play, choice))
    assert result_of(played) == reprompted(TIME)


def test_a_recovered_call_has_an_id_and_is_announced():
    played = chat(Says(GOOD_AS_MARKUP))
    assert (played.turn.reason, played.repairs, all(wire_ids(played))) == ("tool_calls", ["leaked-call"], True)


@pytest.mark.parametrize(
    ("generation", "setting"),
    [(f"I won't run {GOOD_AS_MARKUP}", "all"), (GOOD_AS_JSON, "markup")],
    ids=["beside prose", "bare"],
)
def test_a_refused_generation_is_no_call_where_text_would_be_none(generation, setting):
    assert result_of(chat(refused(generation), Says("No."), recover_calls=setting)) == withdrawn(with_note("No."))


def test_markup_for_an_unknown_tool_is_never_let_through(play):
    assert (
        result_of(play(Says(GOOD_AS_MARKUP.replace("get_weather", "elsewhere")), unknown_tools="pass")) == exhausted()
    )


@pytest.mark.parametrize(("mode", "counted"), [("shadow", ["repaired"]), ("off", [])])
def test_markup_for_a_tool_that_is_not_enforced_stays_text(play, mode, counted):
    played = play(Says(GOOD_AS_MARKUP), policies={"get_weather": {"mode": mode}})
    assert (played.calls, played.text, played.outcomes) == ([], GOOD_AS_MARKUP, counted)


def test_markup_that_ends_before_its_arguments_is_no_call(play):
    assert result_of(play(Says("[TOOL_CALLS]purge[ARGS]"), tools=[PURGE])) == exhausted()


def test_markup_with_null_for_arguments_is_a_call_with_none(play):
    assert play(Says("[TOOL_CALLS]purge[ARGS]null"), tools=[PURGE]).calls == [("purge", {})]


def test_notation_with_no_markup_is_a_call_to_an_offered_tool(play):
    assert play(Says('get_weather(city="Oslo", days=3)')).calls == [OSLO]


SEARCHING = {"tools": [{"type": "function", **WEATHER}, {"type": "tool_search"}]}


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ('[TOOL_CALLS]deferred[ARGS]{"a": 1}', repaired(call("deferred", a=1))),
        ("[TOOL_CALLS]deferred[ARGS][1]", exhausted()),
    ],
    ids=["sound", "no object"],
)
def test_markup_for_a_tool_that_may_have_been_searched_for_must_be_sound(text, result):
    assert result_of(responses(Says(text), request=SEARCHING)) == result


@pytest.mark.not_in("ollama")
def test_bare_arguments_for_the_one_tool_allowed_are_a_named_repair(play):
    played = play(Says(TIME.arguments), said=f"Use {TIME.arguments}", **choosing(play, "named"))
    assert (played.calls, played.repairs) == (as_seen([TIME]), ["leaked-call"])
    assert all(wire_ids(played)) == (play.api != "gemini")


def forcing(api, name):
    if api == "gemini":
        return {"toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [name]}}}
    choice = {"chat": {"type": "function", "function": {"name": name}}, "responses": {"type": "function", "name": name}}
    return {"tool_choice": choice.get(api, {"type": "tool", "name": name})}


@pytest.mark.parametrize(
    "text", [GOOD.arguments, fenced('{"City": "Oslo", "days": "3"}'), f'{{"arguments": {GOOD.arguments}}}']
)
@pytest.mark.not_in("ollama")
def test_under_a_forced_tool_its_bare_arguments_are_that_call(play, text):
    played = play(Says(text), tools=[WEATHER, CLOCK], request=forcing(play.api, "get_weather"))
    assert (played.calls, played.text, played.finish, played.attempts) == ([OSLO], "", "calls", 1)


@pytest.mark.parametrize("unknown_keys", ["keep", "drop"])
@pytest.mark.parametrize(
    "text",
    [
        '{"error": "I cannot"}',
        '{"reason": "I cannot"}',
        '{"error": "I cannot", "city": "Oslo"}',
        '{"name": "get_time", "city": "Oslo"}',
        '{"tool": "book_hotel", "city": "Oslo", "days": 3}',
        '{"book_hotel": {"city": "Oslo"}}',
        f"I would send {GOOD.arguments}",
        "[1]",
    ],
)
@pytest.mark.not_in("ollama")
def test_other_text_under_a_forced_tool_is_no_call(play, text, unknown_keys):
    optional = WEATHER | {"parameters": WEATHER["parameters"] | {"required": []}}
    request = forcing(play.api, "get_weather")
    played = play(Says(text), tools=[optional], request=request, unknown_keys=unknown_keys)
    assert (played.calls, error_of(played)) == ([], ("tool_call_invalid", 3))


def test_arguments_are_no_call_where_the_model_had_a_choice(play):
    assert result_of(play(Says(GOOD.arguments))) == untouched(text=GOOD.arguments)
