"""A tool whose name upstream refuses goes up under another, and the app and its policies never see that one."""

import json
import re

import pytest

from tests.support.refusing import USER, choice_of, definition_sent, error, history_of, past_call, result
from tests.support.script import Call, Says
from tests.support.tools import WEATHER

LONG = "mcp__weather_service_of_the_northern_countries__forecasts__get_weather"
TOO_LONG = error("Invalid 'tools[0].name': string too long. Expected a string with maximum length 64")
IN_OSLO = {"city": "Oslo", "days": 3}


def calling(position=0, **arguments):
    return lambda sent: Says(Call(definition_sent(sent, position)["name"], json.dumps(IN_OSLO | arguments)))


def named(*names):
    return [WEATHER | {"name": name} for name in names]


@pytest.mark.parametrize("refusal", [TOO_LONG, error("No.")], ids=["named", "guessed"])
@pytest.mark.parametrize("name", [LONG, "weather.get", "7days"])
def test_one_new_name_serves_the_tool_the_choice_the_history_and_a_re_prompt(play, name, refusal):
    said = json.loads(json.dumps([USER, past_call(play.api), result(play.api)]).replace("get_weather", name))
    request = {"tool_choice": choice_of(play.api, name)}
    played = play(refusal, calling(days="soon"), calling(), tools=named(name), said=said, request=request)
    retry = played.requests[2]
    alias = definition_sent(retry)["name"]
    assert re.fullmatch(r"[a-zA-Z_][\w-]{0,63}", alias)
    assert re.findall(r'"name": "([^"]*)"', json.dumps(history_of(retry))) == [alias, alias]
    assert retry.json["tool_choice"] == choice_of(play.api, alias)
    assert (played.calls, alias.encode() in played.body) == ([(name, IN_OSLO)], False)


@pytest.mark.parametrize("position", [0, 1])
def test_names_that_differ_only_in_what_is_cut_stay_apart(play, position):
    names = [f"a{LONG}", f"b{LONG}"]
    assert play(TOO_LONG, calling(position), tools=named(*names)).calls == [(names[position], IN_OSLO)]


def test_a_tool_that_has_anothers_new_name_keeps_its_calls(play):
    alias = definition_sent(play(TOO_LONG, calling(), tools=named(LONG)).requests[1])["name"]
    tools = named(LONG, alias)
    assert [play(calling(at), tools=tools).calls for at in (0, 1)] == [[(LONG, IN_OSLO)], [(alias, IN_OSLO)]]


@pytest.mark.parametrize(
    "form",
    [
        '<tool_call>{"name": "NAME", "arguments": {"city": "Oslo", "days": 3}}</tool_call>',
        '[NAME(city="Oslo", days=3)]',
    ],
)
def test_a_call_that_is_written_as_text_comes_back_under_its_own_name(play, form):
    played = play(TOO_LONG, lambda sent: Says(form.replace("NAME", definition_sent(sent)["name"])), tools=named(LONG))
    assert (played.calls, played.text, played.repairs) == ([(LONG, IN_OSLO)], "", ["leaked-call"])


def test_the_model_is_told_the_names_that_it_knows(play):
    played = play(TOO_LONG, Says(Call("other", "{}")), calling(), tools=named(LONG))
    assert definition_sent(played.requests[2])["name"] in played.told(2)
    assert played.calls == [(LONG, IN_OSLO)]


def test_a_policy_under_the_apps_own_name_holds(play):
    policy = {"rules": [{"name": "near", "check": "args.days < 3", "message": "Too far ahead."}]}
    played = play(TOO_LONG, calling(), calling(days=2), tools=named(LONG), policies={LONG: policy})
    assert (played.calls, "Too far ahead." in played.told(2)) == ([(LONG, IN_OSLO | {"days": 2})], True)


def test_a_tool_that_is_not_checked_gets_its_name_back_too(play):
    played = play(TOO_LONG, calling(days="soon"), tools=named(LONG), policies={LONG: {"mode": "off"}})
    assert played.calls == [(LONG, IN_OSLO | {"days": "soon"})]
