"""What the model is told, and when it is asked no more."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

from proxy.dialects.envelope import arguments_text
from tests.support.playbook import Playbook
from tests.support.requests import one_at_a_time
from tests.support.results import exhausted, reprompted, result_of
from tests.support.retries import BAD_CURRENCY, CHANGED_PAYMENT, TOOLS, as_seen, says
from tests.support.script import Call, Says, call
from tests.support.tools import ALSO_GOOD, BAD, CLOCK, GOOD, OSLO, WEATHER, tool

FIND = tool(
    "find_clinic",
    ["city", "radius"],
    city="string",
    radius={"type": "integer", "maximum": 50, "description": "How far to search, in km."},
    beds="integer",
    kind={"enum": ["walk_in", "dental"]},
    open_now="boolean",
)
ASKED = "Find a walk in clinic within 5km of Tartu, with 12 beds."
NO_RADIUS, FOUND = call("find_clinic", city="Tartu", beds=12), call("find_clinic", city="Tartu", beds=12, radius=5)
DELIVERED = [("find_clinic", {"city": "Tartu", "beds": 12, "radius": 5})]
HOW_FAR = Says("How far should I look?")


def history_of(request):
    return request.json[request.history_key]


def calls_in_history(request):
    """In any API's form."""
    found = []
    for turn in history_of(request):
        blocks = turn["content"] if isinstance(turn.get("content"), list) else []
        found += [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
        functions = (
            [turn]
            if turn.get("type") == "function_call"
            else [entry["function"] for entry in turn.get("tool_calls", [])]
        )
        found += [(function["name"], json.loads(arguments_text(function["arguments"]))) for function in functions]
        parts = [part["functionCall"] for part in turn.get("parts", []) if "functionCall" in part]
        found += [(part["name"], part["args"]) for part in parts]
    return found


def test_feedback_gives_the_description_and_names_a_stray_key(play):
    told = play(Says(call("find_clinic", city="Tartu", city_radius=5)), Says(FOUND), tools=[FIND]).told(1)
    assert "/radius: is required but missing (integer). The field is: How far to search, in km." in told
    assert "/city_radius: is not a declared field" in told
    assert told.index("look in the request first") < told.index("ask the user")


def test_feedback_recalls_the_faults_of_earlier_attempts(play):
    played = play(Says(call("get_weather", days="soon")), Says(BAD), Says(GOOD))
    assert "/city: was wrong in an earlier call" in played.told(2)


def test_the_same_bad_call_is_not_answered_in_the_same_words(play):
    played = play(Says(BAD), Says(BAD), Says(GOOD))
    assert played.calls == [OSLO]
    assert '- city: "Oslo"\n- days: <integer>' in played.told(2).removeprefix(played.told(1))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_retry_begins_with_the_request_and_forces_nothing(play, language):
    played = play(Says(NO_RADIUS), Says(""), Says(FOUND), tools=[FIND], said=ASKED, language=language)
    for number, retry in enumerate(played.requests[1:], 1):
        assert retry.json | {retry.history_key: history_of(retry)[:1]} == played.requests[0].json
        assert {"en": "Do not change the user's intent", "zh": "不要改变用户的意图"}[language] in played.told(number)


def test_a_key_that_must_go_is_not_also_to_be_mended():
    offered, registered = tool("pay", to="string", days="integer"), tool("pay", closed=True, to="string")
    replies = Says(call("pay", to="A", days="soon")), Says(call("pay", to="A"))
    played = Playbook()(*replies, tools=[offered], policies=[registered])
    assert played.calls == [("pay", {"to": "A"})]
    assert ("/days: is not a declared field" in played.told(1), "expected integer" in played.told(1)) == (True, False)


@pytest.mark.parametrize("first", [[Says(NO_RADIUS)], [Says(tokens=(100, 30)), Says(NO_RADIUS)]], ids=["call", "empty"])
def test_a_model_that_answers_in_words_is_not_asked_again(play, first):
    played = play(*first, HOW_FAR, Says(FOUND), tools=[FIND], said=ASKED, max_retries=5)
    assert (played.calls, played.text, played.attempts) == ([], HOW_FAR.text, len(first) + 1)


@pytest.mark.parametrize("first", [Says(tokens=(100, 30)), Says(NO_RADIUS)], ids=["empty", "call"])
def test_no_request_has_two_user_turns_in_a_row(play, first):
    played = play(first, Says(NO_RADIUS), Says(""), Says(FOUND), tools=[FIND], max_retries=3)
    roles = [turn.get("role") for turn in history_of(played.requests[-1])]
    assert (played.calls, played.attempts) == (DELIVERED, 4)
    assert ("user", "user") not in pairwise(roles)


@pytest.mark.parametrize("template", [None, "Fix: {errors}"])
def test_a_reprompt_says_that_nothing_has_run_and_asks_for_all_the_calls(play, template):
    told = play(Says(BAD, call("get_time", zone="CET")), tools=[WEATHER, CLOCK], feedback_template=template).told(1)
    assert "Nothing has run from this reply. To go ahead, send all the calls again" in told


def test_a_reprompt_changes_nothing_but_the_history(play):
    played = play(Says(BAD), Says(GOOD), request={"safetySettings": [{"threshold": "OFF"}]})
    first, retry = (dict(request.json) for request in played.requests)
    key = played.requests[0].history_key
    assert retry.pop(key)[:1] == first.pop(key)
    assert retry == first


@pytest.mark.parametrize(
    "first",
    [Call("get weather!", "{}"), Call("get_weather", '{"city": "Oslo", "days": 2*3}'), Call("get_weather", "[1]")],
    ids=["odd name", "broken JSON", "not an object"],
)
def test_strict_providers_accept_the_history_of_any_bad_call(play, first):
    assert play(Says(first), Says(GOOD)).calls == [OSLO]


def test_an_unknown_tool_is_answered_with_the_tools_on_offer(play):
    played = play(Says(call("weather", city="Oslo", days=3)), Says(GOOD), tools=[WEATHER, CLOCK])
    assert played.calls == [OSLO]
    assert "get_weather" in played.told(1)
    assert "get_time" in played.told(1)


def test_the_reprompt_ships_in_chinese(play):
    played = play(Says(BAD), language="zh", max_retries=1)
    assert result_of(played) == exhausted(
        text="抱歉，我没能正确完成这个请求。请换一种说法，或补充一些细节。", attempts=2
    )
    assert "不要改变用户的意图" in played.told(1)


def test_the_texts_can_be_replaced(play):
    played = play(Says(BAD), feedback_template="{not a field} Fix: {errors}", exhausted_message="Try again.")
    assert played.text == "Try again."
    assert played.told(1).startswith("{not a field} Fix: - /days")


def test_a_questioned_call_keeps_its_arguments_in_the_history(play):
    played = play(*says([BAD_CURRENCY], [CHANGED_PAYMENT]), tools=TOOLS)
    assert calls_in_history(played.requests[2]) == as_seen([BAD_CURRENCY, CHANGED_PAYMENT])
    assert result_of(played) == reprompted(CHANGED_PAYMENT, attempts=3)


@pytest.mark.not_in("ollama", "gemini")
def test_calls_to_choose_among_keep_their_arguments_in_the_history(play):
    played = play(*says([GOOD, ALSO_GOOD], [GOOD]), **one_at_a_time(play))
    assert calls_in_history(played.requests[1]) == as_seen([GOOD, ALSO_GOOD])
    assert result_of(played) == reprompted(GOOD)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["responses", "messages"])
def test_calls_with_one_id_give_a_history_that_providers_take(api, stream):
    played = Playbook(api, stream)(*says([replace(BAD, id="c0"), replace(ALSO_GOOD, id="c0")], [GOOD, ALSO_GOOD]))
    assert played.calls == as_seen([GOOD, ALSO_GOOD])
