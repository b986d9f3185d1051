"""Servers ignore `tool_choice` and `parallel_tool_calls`, so toolmend keeps them."""

import pytest

from tests.support.playbook import Playbook
from tests.support.requests import choosing, one_at_a_time
from tests.support.results import exhausted, inputs, reprompted, result_of
from tests.support.retries import TIME, as_seen
from tests.support.script import Call, Says, call
from tests.support.tools import ALSO_GOOD, BAD, GOOD, OSLO, SLOPPY

chat = Playbook("chat")
responses = Playbook("responses")


@pytest.mark.parametrize("choice", ["named", "allowed"])
@pytest.mark.parametrize("first", [[GOOD], [GOOD, TIME]], ids=["alone", "beside an allowed call"])
@pytest.mark.not_in("ollama")
def test_a_call_that_the_choice_rules_out_is_reprompted(play, choice, first):
    played = play(Says(*first), Says(TIME), **choosing(play, choice))
    assert (played.calls, played.attempts) == (as_seen([TIME]), 2)
    assert "only these tools: get_time" in played.told(1)


@pytest.mark.parametrize("on_exhausted", ["message", "passthrough"])
@pytest.mark.not_in("ollama")
def test_the_choice_holds_on_retries_and_at_the_cap(play, on_exhausted):
    played = play(Says(call("get_time")), Says(GOOD), **choosing(play, "named"), on_exhausted=on_exhausted)
    assert result_of(played) == exhausted()


@pytest.mark.parametrize("first", [GOOD, call("elsewhere")], ids=["offered", "unknown"])
@pytest.mark.not_in("ollama")
def test_a_call_under_none_is_reprompted(play, first):
    played = play(Says(first), Says("It is sunny."), **choosing(play, "none"), unknown_tools="pass")
    assert (played.calls, played.text, played.outcome) == ([], "It is sunny.", "withdrawn")


@pytest.mark.not_in("ollama")
def test_a_first_reply_with_no_call_under_a_forced_choice_is_reprompted(play):
    played = play(Says("It is sunny."), Says(GOOD, ALSO_GOOD), **choosing(play, "any"))
    assert result_of(played) == reprompted(GOOD, ALSO_GOOD, text="It is sunny.")
    assert "needs a tool call" in played.told(1)


@pytest.mark.not_in("ollama")
def test_a_forced_call_that_never_comes_is_an_error(play):
    assert play(Says("It is sunny."), **choosing(play, "any")).error.code == "tool_call_invalid"


@pytest.mark.parametrize("reply", [Says("It is", cut=True), Says("Found it.", hosted=True)], ids=["cut", "hosted"])
@pytest.mark.not_in("ollama")
def test_a_forced_reply_that_cannot_do_better_passes(play, reply):
    played = play(reply, **choosing(play, "any"))
    assert (played.text, played.attempts, played.report) == (reply.text, 1, None)


@pytest.mark.parametrize("copy", [GOOD, SLOPPY, Call("get_weather", '{"days":3,"city":"Oslo"}')])
@pytest.mark.not_in("ollama", "gemini")
def test_copies_of_the_one_call_are_merged(play, copy):
    played = play(Says(GOOD, copy), **one_at_a_time(play))
    assert (played.calls, played.attempts, played.repairs) == ([OSLO], 1, ["repeated-call"])


@pytest.mark.parametrize("first", [[GOOD, TIME], [ALSO_GOOD, GOOD], [BAD, TIME]])
@pytest.mark.not_in("ollama", "gemini")
def test_different_calls_where_one_is_allowed_are_reprompted(play, first):
    played = play(Says(*first), Says(GOOD), **one_at_a_time(play))
    assert (played.calls, played.attempts) == ([OSLO], 2)
    assert "one call at a time" in played.told(1)
    assert sorted(played.outcomes) == ["reprompted", "withdrawn"]


@pytest.mark.parametrize("on_exhausted", ["message", "passthrough"])
@pytest.mark.not_in("ollama", "gemini")
def test_at_most_one_call_goes_out_of_a_retry_too(play, on_exhausted):
    assert result_of(play(Says(BAD), Says(GOOD, TIME), **one_at_a_time(play), on_exhausted=on_exhausted)) == exhausted()


def test_a_forced_reply_that_is_stored_is_not_asked_for_again():
    options = choosing(responses, "any")
    options["request"]["conversation"] = "conv_1"
    played = responses(Says("It is sunny."), **options)
    assert (played.text, played.attempts, played.error) == ("It is sunny.", 1, None)


@pytest.mark.not_in("ollama", "gemini")
def test_copies_of_a_bad_call_count_as_one(play):
    played = play(Says(BAD, BAD), Says(GOOD), **one_at_a_time(play))
    assert (played.calls, played.outcomes) == ([OSLO], ["reprompted"])


def test_copies_that_cannot_be_read_are_merged_by_their_text():
    copy = Call("elsewhere", "{a")
    assert inputs(chat(Says(copy, copy), **one_at_a_time(chat), unknown_tools="pass")) == ["{a"]
