"""How a reply ended says whether its last call is whole."""

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_MARKUP, finishing
from tests.support.results import exhausted, result_of, untouched
from tests.support.retries import TIME, as_seen
from tests.support.script import Call, Says, Sends, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER, tool

chat = Playbook("chat")
PURGE = tool("purge", older_than="integer")
CUT = Call("get_weather", '{"city": "Oslo", "days": 3')


@pytest.mark.parametrize("arguments", ["", " null "])
@pytest.mark.parametrize(
    ("finish", "result"),
    [("content_filter", exhausted(text="", attempts=1)), ("abort", exhausted(text="")), (None, exhausted())],
    ids=["filtered", "failed", "none"],
)
def test_no_arguments_in_a_reply_with_no_proper_end_are_no_call(arguments, finish, result):
    assert result_of(chat(finishing(finish, Call("purge", arguments)), tools=[PURGE])) == result


@pytest.mark.parametrize("finish", ["stop", "tool_calls"])
def test_no_arguments_in_a_reply_that_ended_are_an_empty_object(finish):
    assert chat(finishing(finish, Call("purge", "")), tools=[PURGE]).calls == [("purge", {})]


def test_a_whole_call_in_a_failed_reply_keeps_the_reason():
    played = chat(finishing("abort", SLOPPY))
    assert (played.calls, played.turn.reason, played.attempts) == ([OSLO], "abort", 1)


@pytest.mark.parametrize("before", [[], [TIME], [TIME, TIME]], ids=["alone", "second", "third"])
def test_the_limit_cuts_only_the_last_call(play, before):
    cut = call("get_weather", city="Os", days=3)
    played = play(Says(*before, cut, cut=True), Says(*before, GOOD), tools=[WEATHER, CLOCK])
    assert (played.calls, played.attempts) == ([*as_seen(before), OSLO], 2)


def test_markup_that_the_limit_cut_twice_gives_length(play):
    played = play(Says(GOOD_AS_MARKUP, cut=True), max_retries=5)
    assert (played.calls, played.finish, played.attempts) == ([], "limit", 2)


@pytest.mark.parametrize(("tokens", "is_cut"), [(99, False), (100, True)])
def test_each_choice_has_the_token_limit_to_itself(tokens, is_cut):
    choices = [{"tool_calls": [entry(GOOD)]}] * 2
    reply = Sends(completion(*choices, usage={"prompt_tokens": 1, "completion_tokens": tokens}))
    played = chat(reply, request={"max_tokens": 50, "n": 2}, max_retries=0)
    expected = (exhausted(text="", attempts=1), "limit") if is_cut else (untouched(GOOD), "calls")
    assert (result_of(played), played.finish) == expected


def test_a_call_that_the_provider_calls_malformed_is_asked_for_again():
    played = chat(finishing("MALFORMED_FUNCTION_CALL", GOOD), Says(GOOD))
    assert (played.calls, played.attempts) == ([OSLO], 2)


def test_unclosed_json_is_never_closed(play):
    played = play(Says(CUT), Says(call("get_weather", city="Oslo", days=5)))
    assert played.calls == [("get_weather", {"city": "Oslo", "days": 5})]
    assert "cut off" in played.told(1)


def test_json_that_the_server_closed_at_the_token_limit_counts_as_cut(play):
    limit = {
        "responses": {"max_output_tokens": 50},
        "ollama": {"options": {"num_predict": 50}},
        "gemini": {"generationConfig": {"maxOutputTokens": 50}},
    }.get(play.api, {"max_tokens": 50})
    assert play(Says(call("get_weather", city="Os", days=3), tokens=(100, 50)), Says(GOOD), request=limit).calls == [
        OSLO
    ]


def test_text_that_the_limit_cut_is_no_bad_call(play):
    played = play(Says("It will be", cut=True))
    assert (played.text, played.finish, played.report) == ("It will be", "limit", None)


def test_a_filtered_reply_is_not_asked_for_again():
    played = Playbook()(finishing("content_filter", BAD))
    assert (played.calls, played.finish, played.attempts) == ([], "filtered", 1)
