"""Replies that mix calls to enforced tools and to tools in shadow mode."""

import pytest

from tests.support.requests import one_at_a_time
from tests.support.results import reprompted, result_of
from tests.support.retries import NO_ZONE, TIME, TOOLS, as_seen, says
from tests.support.script import Says, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER

SHADOW = {"get_time": {"mode": "shadow"}}


@pytest.mark.parametrize(("of_app", "of_tool"), [("enforce", "shadow"), ("enforce", "off"), ("shadow", "enforce")])
def test_a_tool_overrides_the_apps_mode(play, of_app, of_tool):
    reply, policies = Says(SLOPPY, call("get_time", zone=1)), {"get_weather": {"mode": of_tool}}
    (_, weather), (_, time) = play(reply, tools=[WEATHER, CLOCK], policies=policies, mode=of_app).calls
    assert (weather["days"], time["zone"]) == ((3, 1) if of_tool == "enforce" else ("3", "1"))


def test_a_retry_cannot_bring_an_invented_tool_into_a_shadow_app(play):
    policies = {"get_weather": {"mode": "enforce"}}
    assert play(Says(BAD), Says(call("invented")), Says(GOOD), policies=policies, mode="shadow").calls == [OSLO]


def test_a_retry_that_names_a_tool_in_shadow_mode_replaces_the_unknown_call(play):
    played = play(
        Says(call("weather", city="Oslo", days=3)),
        Says(call("get_weather", city="Oslo", days=3)),
        policies={"get_weather": {"mode": "shadow"}},
    )
    assert (played.calls, played.outcome) == ([("get_weather", {"city": "Oslo", "days": 3})], "reprompted")


def test_a_cut_retry_that_ends_in_a_shadow_call_goes_out_with_its_length(play):
    played = play(Says(BAD), Says(GOOD, TIME, cut=True), tools=TOOLS, policies=SHADOW)
    # The added call is asked about once. Its cut is not held against it, since its tool is in shadow mode.
    assert (result_of(played), played.finish) == (reprompted(GOOD, TIME, attempts=3), "limit")


@pytest.mark.not_in("ollama", "gemini")
def test_a_shadow_call_does_not_lift_the_limit_of_one(play):
    assert result_of(play(*says([GOOD, TIME], [GOOD]), policies=SHADOW, **one_at_a_time(play))) == reprompted(GOOD)


@pytest.mark.not_in("ollama", "gemini")
def test_the_model_may_choose_the_shadow_call(play):
    assert play(*says([GOOD, TIME], [TIME]), policies=SHADOW, **one_at_a_time(play)).calls == as_seen([TIME])


def test_a_corrected_shadow_call_goes_in_its_new_form(play):
    assert play(*says([BAD, NO_ZONE], [GOOD, TIME]), tools=TOOLS, policies=SHADOW).calls == as_seen([GOOD, TIME])
