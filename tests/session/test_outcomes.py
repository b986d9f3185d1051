"""What the app gets for one call."""

import pytest

from tests.support.script import Call, Says, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER


def test_a_reprompt_changes_nothing_but_the_history(play):
    played = play(Says(BAD), Says(GOOD), request={"vendor_option": {"top_k": 5}})
    first, retry = (dict(request.json) for request in played.requests)
    key = "input" if "input" in first else "messages"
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


def test_unknown_tools_can_be_let_through(play):
    assert play(Says(call("elsewhere", a=1)), unknown_tools="pass").calls == [("elsewhere", {"a": 1})]


def test_a_reply_that_ran_hosted_tools_is_repaired_but_never_asked_for_again(play):
    assert play(Says(SLOPPY, hosted=True)).calls == [OSLO]
    played = play(Says(BAD, hosted=True))
    assert (played.calls, played.outcome, played.attempts) == ([], "exhausted", 1)


def test_the_reprompt_ships_in_chinese(play):
    played = play(Says(BAD), language="zh", max_retries=1)
    assert "请换一种说法" in played.text
    assert "不要改变用户的意图" in played.told(1)


def test_the_texts_can_be_replaced(play):
    played = play(Says(BAD), feedback_template="{not a field} Fix: {errors}", exhausted_message="Try again.")
    assert played.text == "Try again."
    assert played.told(1).startswith("{not a field} Fix: - /days")
