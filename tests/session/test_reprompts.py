"""What the model is told, and when it is asked no more."""

from itertools import pairwise

import pytest

from tests.support.playbook import Playbook
from tests.support.script import Says, call, fails
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, WEATHER, tool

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
QUESTION = Says("How far should I look?")


def history_of(request):
    return request.json.get("messages") or request.json["input"]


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
        key = "messages" if "messages" in retry.json else "input"
        assert retry.json | {key: history_of(retry)[:1]} == played.requests[0].json
        assert {"en": "Do not change the user's intent", "zh": "不要改变用户的意图"}[language] in played.told(number)


def test_a_reply_whose_tokens_went_nowhere_is_asked_for_again(play):
    played = play(Says(tokens=(100, 30)), Says(GOOD), tools=[WEATHER, CLOCK])
    assert (played.calls, played.outcome) == ([OSLO], "reprompted")
    assert "get_weather, get_time" in played.told(1)


@pytest.mark.parametrize("again", [Says(tokens=(100, 30)), fails(503)], ids=["empty", "503"])
def test_an_empty_reply_is_asked_for_only_once(play, again):
    played = play(Says(tokens=(100, 30)), again, max_retries=5)
    assert (played.text, played.finish, played.attempts) == ("", "stop", 2)


def test_words_after_an_empty_reply_reach_the_app(play):
    played = play(Says(tokens=(100, 30)), Says("No tool fits."))
    assert (played.text, played.attempts) == ("No tool fits.", 2)


@pytest.mark.parametrize(
    "reply", [Says(tokens=(100, 2)), Says(thinking="Hm."), Says(cut=True)], ids=["silent", "thought", "cut"]
)
def test_a_reply_that_is_empty_for_a_reason_passes(play, reply):
    played = play(reply)
    assert (played.attempts, played.report) == (1, None)


def test_an_empty_reply_passes_where_no_call_was_allowed(play):
    none = {"type": "none"} if play.api == "messages" else "none"
    assert play(Says(tokens=(100, 30)), Says(GOOD), request={"tool_choice": none}).attempts == 1


def test_a_key_that_must_go_is_not_also_to_be_mended():
    offered, registered = tool("pay", to="string", days="integer"), tool("pay", closed=True, to="string")
    replies = Says(call("pay", to="A", days="soon")), Says(call("pay", to="A"))
    played = Playbook()(*replies, tools=[offered], policies=[registered])
    assert played.calls == [("pay", {"to": "A"})]
    assert ("/days: is not a declared field" in played.told(1), "expected integer" in played.told(1)) == (True, False)


@pytest.mark.parametrize("first", [[Says(NO_RADIUS)], [Says(tokens=(100, 30)), Says(NO_RADIUS)]], ids=["call", "empty"])
def test_a_model_that_answers_in_words_is_not_asked_again(play, first):
    played = play(*first, QUESTION, Says(FOUND), tools=[FIND], said=ASKED, max_retries=5)
    assert (played.calls, played.text, played.attempts) == ([], QUESTION.text, len(first) + 1)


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
