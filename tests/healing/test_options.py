"""What a request demands, and upstream refuses to enforce, is enforced on the reply."""

import json

import pytest

from tests.support.refusing import USER, choice_of, definition_sent, error, refusing
from tests.support.script import Says, call
from tests.support.tools import CLOCK, GOOD, OSLO, TICKET, WEATHER, asking_for

THINKING = "Thinking may not be enabled when tool_choice forces tool use."
NO_FORMAT = "This model does not support response format `json_schema`."
SOUND = '{"title": "Leak", "priority": "low"}'
in_both_profiles = pytest.mark.parametrize("profile", ["app", "agent"])


def auto(api):
    return {"type": "auto"} if api == "messages" else "auto"


def test_an_empty_list_of_tools_goes_with_its_options(play):
    request = {"tools": [], "tool_choice": auto(play.api)}
    played = play(error("[] is too short - 'tools'"), Says("Done."), tools=[], request=request)
    history = "input" if play.api == "responses" else "messages"
    sent = {key: value for key, value in played.requests[1].json.items() if not key.startswith("stream")}
    assert (sent, played.text) == ({"model": "m", history: [USER]}, "Done.")


def test_a_ban_on_calls_stays_where_the_provider_has_tools_of_its_own(play):
    request = {"tools": [], "tool_choice": "none", "mcp_servers": [{"name": "shop"}]}
    played = play(error("tools must not be empty"), Says("Done."), tools=[], request=request)
    assert (played.status, played.attempts) == (400, 1)


@in_both_profiles
def test_a_forced_call_is_left_to_the_model_and_then_asked_for(play, profile):
    played = play(
        error(THINKING), Says("Mild."), Says(GOOD), request={"tool_choice": choice_of(play.api)}, profile=profile
    )
    assert [sent.json["tool_choice"] for sent in played.requests[1:]] == [auto(play.api)] * 2
    assert (played.calls, played.report["healed"]) == ([OSLO], ["forced-choice"])


@in_both_profiles
def test_a_named_tool_becomes_the_only_one_and_no_other_passes(play, profile):
    replies = error("Invalid tool_choice type: 'object'."), Says(call("get_time", zone="UTC")), Says(GOOD)
    request = {"tool_choice": choice_of(play.api, "get_weather")}
    played = play(*replies, tools=[CLOCK, WEATHER], request=request, profile=profile)
    sent = played.requests[1]
    assert (len(sent.json["tools"]), definition_sent(sent)["name"]) == (1, "get_weather")
    assert (sent.json["tool_choice"], played.calls) == (choice_of(play.api), [OSLO])


def test_a_named_tool_is_no_longer_forced_if_that_is_refused_too(play):
    request = {"tool_choice": choice_of(play.api, "get_weather")}
    played = play(error(THINKING), error(THINKING), Says(GOOD), tools=[CLOCK, WEATHER], request=request)
    sent = played.requests[2].json
    assert (len(sent["tools"]), sent["tool_choice"], played.calls) == (1, auto(play.api), [OSLO])


def test_a_choice_of_a_tool_that_is_not_offered_is_the_apps_mistake(play):
    played = play(error("tool_choice names no tool"), Says(GOOD), request={"tool_choice": choice_of(play.api, "other")})
    assert (played.status, played.attempts) == (400, 1)


def ticket(play, *replies, **settings):
    return play(*replies, tools=[], request=asking_for(play.api, TICKET["parameters"]), **settings)


def test_a_refused_format_goes_into_the_system_text_and_holds_even_in_a_stream(play):
    played = ticket(play, error(NO_FORMAT), Says('{"title": "Leak"}'), Says(SOUND))
    sent = played.requests[1].json
    system = sent.get("system") or sent.get("instructions") or sent["messages"][0]["content"]
    shown = json.loads(system.partition("It must fit this JSON Schema: ")[2])
    assert (shown["properties"], played.text) == (TICKET["parameters"]["properties"], SOUND)
    left = {key: sent[key] for key in ("response_format", "text", "output_config") if key in sent}
    assert left == ({} if play.api == "messages" else asking_for(play.api, None))


def test_a_server_that_takes_no_format_at_all_gets_none(play):
    upstream = refusing('"type": "json_', NO_FORMAT, Says(SOUND))
    played = ticket(play, upstream)
    assert (played.text, played.report["healed"]) == (SOUND, ["answer-in-words"])


def test_an_answer_that_never_fits_does_not_reach_an_app_that_counts_on_the_server(play):
    played = ticket(play, error(NO_FORMAT), Says('{"title": "Leak"}'))
    assert (played.error.code, b"Leak" in played.body) == ("tool_call_invalid", False)


def test_a_format_that_is_not_checked_is_not_loosened(play):
    played = ticket(play, error(NO_FORMAT), Says(SOUND), structured_output="off")
    assert (played.status, played.attempts) == (400, 1)
