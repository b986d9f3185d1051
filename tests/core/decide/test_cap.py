"""Cost is bounded, and `on_exhausted` says what the app gets then."""

import json

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.replies import finishing
from tests.support.requests import choosing, one_at_a_time
from tests.support.results import error_of, exhausted, result_of
from tests.support.retries import BAD_BACKUP, DELETES, TOOLS, says
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.tools import BAD, CLOCK, GOOD, NOT_DONE, OSLO, SLOPPY, WEATHER, tool

ASK_USER = tool("ask_user", ["question"], question="string")
CUT = Call("get_weather", '{"city": "Oslo", "days": 3')


@pytest.mark.parametrize("max_retries", [0, 2])
def test_at_the_cap_the_app_gets_a_message_and_no_call(play, max_retries):
    played = play(Says(GOOD, BAD), max_retries=max_retries)
    assert (result_of(played), played.finish) == (exhausted(attempts=max_retries + 1), "stop")
    assert played.report["attempts"] == max_retries + 1


def test_passthrough_delivers_the_last_reply(play):
    retry = Says(GOOD, call("get_weather", city="Oslo", days=99))
    played = play(Says(GOOD, BAD), retry, on_exhausted="passthrough", max_retries=1)
    assert (played.calls, played.outcome) == ([OSLO, ("get_weather", {"city": "Oslo", "days": 99})], "exhausted")


@pytest.mark.parametrize(
    ("offered", "arguments", "expected"),
    [
        ([WEATHER, ASK_USER], {"question": "When?"}, [call("ask_user", question="When?")]),
        ([WEATHER], {"question": "When?"}, []),
        ([WEATHER, ASK_USER], {}, []),
    ],
    ids=["offered", "not offered", "invalid"],
)
def test_a_fallback_is_used_only_if_offered_and_valid(play, offered, arguments, expected):
    policy = {"max_retries": 0, "fallback": {"name": "ask_user", "arguments": arguments}}
    played = play(Says(BAD), tools=offered, policies={"get_weather": policy})
    assert result_of(played) == exhausted(*expected, attempts=1)


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_retry_ends_as_at_the_cap(play, status):
    played = play(Says(BAD), fails(status, "context too long"))
    assert result_of(played) == exhausted(attempts=2)


@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough", "error"])
def test_a_call_cut_twice_by_the_limit_gives_length_and_no_call(play, on_exhausted):
    played = play(Says(CUT, cut=True), Says(GOOD, cut=True), max_retries=5, on_exhausted=on_exhausted)
    assert (played.calls, played.finish, played.attempts) == ([], "limit", 2)


@pytest.mark.parametrize(("reason", "attempts"), [("content_filter", 1), ("abort", 3)])
@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough", "error"])
def test_a_bad_call_in_a_reply_that_upstream_stopped_keeps_its_reason(reason, attempts, on_exhausted):
    played = Playbook()(finishing(reason, BAD, text="Let me look."), on_exhausted=on_exhausted)
    assert (played.calls, played.text, played.turn.reason, played.attempts) == ([], "", reason, attempts)


@pytest.mark.parametrize("ending", ["passthrough", "auto", "message", "limit"])
def test_the_first_text_stays_only_beside_its_call(play, ending):
    policy = {"fallback": {"name": "ask_user", "arguments": {"question": "When?"}}}
    played = play(
        Says("Let me look.", BAD, cut=ending == "limit"),
        tools=[WEATHER, ASK_USER],
        policies={"get_weather": policy},
        max_retries=0,
        on_exhausted="auto" if ending == "limit" else ending,
        exhausted_message="Sorry.",
    )
    sent = f"Let me look.\n\n{NOT_DONE}" if play.stream else ""
    assert (played.text, [name for name, _ in played.calls], played.finish) == {
        "passthrough": ("Let me look.", ["get_weather"], "calls"),
        "auto": (sent, ["ask_user"], "calls"),
        "message": (f"{sent}\n\nSorry.".lstrip(), [], "stop"),
        "limit": (sent, [], "limit"),
    }[ending]


def test_the_error_is_final_and_names_each_fault():
    error = Playbook()(Says(BAD), on_exhausted="error", max_retries=1).error
    fault = {"tool": "get_weather", "path": "/days", "kind": "type", "message": 'expected integer; got "soon"'}
    assert (error.status, error.code, error.final, error.details) == (
        422,
        "tool_call_invalid",
        True,
        {"faults": [fault]},
    )
    assert str(error) == 'model: get_weather: /days: expected integer; got "soon" (after 1 re-prompt)'


def test_a_call_cut_once_is_an_error_if_that_is_wanted(play):
    assert play(Says(CUT, cut=True), on_exhausted="error", max_retries=0).error.code == "tool_call_invalid"


@pytest.mark.parametrize(
    ("weather", "time", "is_error"), [("auto", "error", True), ("message", "auto", False), ("error", "message", True)]
)
def test_of_two_tools_the_stricter_ending_and_the_smaller_cap_win(play, weather, time, is_error):
    fallback = {"name": "ask_user", "arguments": {"question": "When?"}}
    policies = {
        "get_weather": {"on_exhausted": weather, "max_retries": 1},
        "get_time": {"on_exhausted": time, "fallback": fallback},
    }
    played = play(Says(BAD, call("get_time")), tools=[WEATHER, CLOCK, ASK_USER], policies=policies)
    if is_error:
        assert (played.calls, error_of(played)) == ([], ("tool_call_invalid", 2))
    else:
        assert result_of(played) == exhausted(attempts=2)


def test_the_fallback_of_any_rejected_call_serves_and_has_an_id(play):
    policies = {"get_time": {"fallback": {"name": "ask_user", "arguments": {"question": "When?"}}}}
    played = play(Says(BAD, call("get_time")), tools=[WEATHER, CLOCK, ASK_USER], policies=policies)
    (wire,) = (item.wire for item in played.turn.calls)
    assert played.calls == [("ask_user", {"question": "When?"})]
    assert wire.get("call_id", wire.get("id")) or wire["thoughtSignature"]


def test_passthrough_sends_a_bad_call_as_it_came_and_repairs_the_others(play):
    bad = Call("get_weather", '{"City": "Oslo", "days": "soon"}')
    played = play(Says(SLOPPY, bad), on_exhausted="passthrough", max_retries=0)
    assert played.calls == [OSLO, ("get_weather", {"City": "Oslo", "days": "soon"})]
    assert played.repairs == ["quoted-number"]
    assert played.outcomes == ["repaired", "exhausted"]


def test_passthrough_takes_the_latest_retry_and_no_detour(play):
    replies = Says(BAD), Says(call("ask_user")), Says(call("get_time"))
    played = play(*replies, tools=[WEATHER, CLOCK, ASK_USER], on_exhausted="passthrough")
    assert result_of(played) == exhausted(call("get_time"))


@pytest.mark.not_in("ollama", "gemini")
def test_passthrough_sends_one_call_where_one_is_allowed(play):
    assert result_of(play(Says(BAD), **one_at_a_time(play), on_exhausted="passthrough")) == exhausted(BAD)


@pytest.mark.not_in("ollama")
def test_passthrough_sends_no_call_under_none(play):
    assert result_of(play(Says(GOOD), **choosing(play, "none"), on_exhausted="passthrough")) == exhausted()


def test_a_good_call_that_does_not_go_out_counts_as_exhausted(play):
    played = play(Says(SLOPPY, BAD), max_retries=0)
    assert (played.outcomes, played.repairs) == (["exhausted"] * 2, [])


def test_any_other_error_on_a_retry_reaches_the_app():
    refusal = fails(429, "slow down")
    played = Playbook()(Says(BAD), refusal)
    assert (played.status, json.loads(played.body)["error"], played.attempts) == (429, refusal.body["error"], 2)


@pytest.mark.not_in("ollama")
def test_a_reply_that_ran_hosted_tools_is_repaired_but_never_asked_for_again(play):
    assert play(Says(SLOPPY, hosted=True)).calls == [OSLO]
    played = play(Says(BAD, hosted=True))
    assert result_of(played) == exhausted(attempts=1)


def test_passthrough_does_not_revive_a_call_after_a_change_of_course(play):
    played = play(*says([BAD_BACKUP, DELETES], [call("ask_user")]), tools=TOOLS, on_exhausted="passthrough")
    assert played.calls == [("ask_user", {})]


def test_passthrough_sends_no_empty_call_from_a_reply_with_no_finish():
    reply = Sends(completion({"tool_calls": [entry(Call("purge", ""))]}, finish=None))
    assert result_of(Playbook()(reply, tools=[tool("purge", x="string")], on_exhausted="passthrough")) == exhausted()
