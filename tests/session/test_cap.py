"""Cost is bounded, and `on_exhausted` says what the app gets then."""

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, tool

ASK_USER = tool("ask_user", ["question"], question="string")
CUT = Call("get_weather", '{"city": "Oslo", "days": 3')


def finishing(finish, *calls, text=None):
    return Sends(completion({"content": text, "tool_calls": list(map(entry, calls))}, finish=finish))


@pytest.mark.parametrize("max_retries", [0, 2])
def test_at_the_cap_the_app_gets_a_message_and_no_call(play, max_retries):
    played = play(Says(GOOD, BAD), max_retries=max_retries)
    assert (played.calls, played.finish, played.outcome) == ([], "stop", "exhausted")
    assert "rephrase" in played.text
    assert played.attempts == played.report["attempts"] == max_retries + 1


def test_passthrough_delivers_the_accepted_and_the_last_rejected(play):
    retry = Says(call("get_weather", city="Lima", days=99))
    played = play(Says(GOOD, BAD), retry, on_exhausted="passthrough", max_retries=1)
    assert (played.calls, played.outcome) == ([OSLO, ("get_weather", {"city": "Lima", "days": 99})], "exhausted")


@pytest.mark.parametrize(
    ("offered", "arguments", "expected"),
    [
        ([WEATHER, ASK_USER], {"question": "When?"}, [("ask_user", {"question": "When?"})]),
        ([WEATHER], {"question": "When?"}, []),
        ([WEATHER, ASK_USER], {}, []),
    ],
    ids=["offered", "not offered", "invalid"],
)
def test_a_fallback_is_used_only_if_offered_and_valid(play, offered, arguments, expected):
    policy = {"max_retries": 0, "fallback": {"name": "ask_user", "arguments": arguments}}
    played = play(Says(BAD), tools=offered, policies={"get_weather": policy})
    assert (played.calls, played.attempts) == (expected, 1)


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_retry_ends_as_at_the_cap(play, status):
    played = play(Says(BAD), fails(status, "context too long"))
    assert (played.calls, played.outcome, played.attempts) == ([], "exhausted", 2)


def test_unclosed_json_is_never_closed(play):
    played = play(Says(CUT), Says(call("get_weather", city="Oslo", days=5)))
    assert played.calls == [("get_weather", {"city": "Oslo", "days": 5})]
    assert "cut off" in played.told(1)


@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough", "error"])
def test_a_call_cut_twice_by_the_limit_gives_length_and_no_call(play, on_exhausted):
    played = play(Says(CUT, cut=True), Says(GOOD, cut=True), max_retries=5, on_exhausted=on_exhausted)
    assert (played.calls, played.finish, played.attempts) == ([], "limit", 2)


def test_json_that_the_server_closed_at_the_token_limit_counts_as_cut(play):
    limit = {"max_output_tokens" if play.api == "responses" else "max_tokens": 50}
    assert play(Says(call("get_weather", city="Os", days=3), tokens=(100, 50)), Says(GOOD), request=limit).calls == [
        OSLO
    ]


def test_text_that_the_limit_cut_is_no_bad_call(play):
    played = play(Says("It will be", cut=True))
    assert (played.text, played.finish, played.report) == ("It will be", "limit", None)


def test_a_filtered_reply_is_not_asked_for_again():
    played = Playbook()(finishing("content_filter", BAD))
    assert (played.calls, played.finish, played.attempts) == ([], "filtered", 1)
