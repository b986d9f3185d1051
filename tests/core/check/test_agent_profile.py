"""An agent answers bad calls itself. It gets every sure repair, and is never worse off than with no proxy."""

import json
from dataclasses import replace
from functools import partial

import pytest

from tests.support.chat_provider import completion
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_MARKUP
from tests.support.results import exhausted, inputs, result_of, untouched, with_note, withdrawn
from tests.support.retries import TOOLS
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, WEATHER, tool

BASH = tool("bash", ["command"], closed=True, command="string", timeout="integer", paths={"type": "array"})
DAMAGED = '<tool_call>{"name": "get_weather", "arguments": {"city": Oslo}}</tool_call>'
PARSE_ERROR = fails(500, "error parsing tool call: raw='{\"city\"', err=unexpected end")


@pytest.fixture
def agent(play):
    return partial(play, profile="agent", tools=[WEATHER, BASH, CLOCK])


@pytest.mark.parametrize(
    "sent",
    [call("bash", command="ls", description="List"), call("bash"), call("mcp__docs__find", q="x"), BAD],
    ids=["extra key", "missing field", "unknown tool", "wrong type"],
)
def test_a_fault_that_the_agent_can_see_goes_to_it_at_once(agent, sent):
    played = agent(Says(GOOD, sent))
    assert (played.calls, played.attempts) == ([OSLO, (sent.name, json.loads(sent.arguments))], 1)
    assert (played.finish, played.report) == ("calls", None)


def test_sure_repairs_are_made_in_a_call_that_keeps_a_fault(agent):
    played = agent(Says(call("Bash", paths='["a"]', description="List")))
    assert (played.calls, played.attempts) == ([("bash", {"paths": ["a"], "description": "List"})], 1)
    assert (played.outcome, played.repairs) == ("invalid", ["name-case", "stringified-array"])
    assert played.first_calls[0].applied_repairs == played.repairs


def test_a_whole_number_loses_its_fraction(agent):
    played = agent(Says(Call("bash", '{"command": "ls", "timeout": 60000.0}')))
    # A whole Messages reply has its own spacing.
    assert [text.replace(" ", "") for text in inputs(played)] == ['{"command":"ls","timeout":60000}']
    assert (played.repairs, played.attempts) == (["whole-number"], 1)


def test_a_cut_off_call_goes_with_its_length(stream):
    cut = Call("bash", '{"command": "rm -rf /tm')
    played = Playbook("chat", stream)(Says(cut, cut=True), tools=[BASH], profile="agent")
    assert (played.turn.calls[0].arguments, played.finish, played.attempts) == (cut.arguments, "limit", 1)


@pytest.mark.parametrize("first", [Says(DAMAGED), PARSE_ERROR, Says(tokens=(9, 1)), Says(thinking="Hm.")], ids=range(4))
def test_what_the_agent_cannot_see_is_reprompted(agent, first):
    played = agent(first, Says(GOOD))
    assert (played.calls, played.attempts) == ([OSLO], 2)


def test_at_the_cap_the_agent_gets_what_it_would_have_got_and_no_apology(agent):
    assert result_of(agent(Says(DAMAGED))) == exhausted(text=DAMAGED)
    failed = agent(PARSE_ERROR)
    assert (failed.error.status, failed.attempts) == (502, 3)
    assert result_of(agent(Says())) == withdrawn("")


@pytest.mark.parametrize("text", [f"I won't wait:\n{GOOD_AS_MARKUP}", f"First.\n\n{GOOD_AS_MARKUP}\n\nThen more."])
def test_markup_beside_prose_is_asked_about(agent, text):
    confirmed, disowned = agent(Says(text), Says(GOOD_AS_MARKUP)), agent(Says(text), Says("No."))
    assert (confirmed.calls, confirmed.attempts) == ([OSLO], 2)
    assert (disowned.calls, disowned.text, disowned.attempts) == ([], text, 2)


def test_markup_in_a_sentence_is_still_asked_about(agent):
    text = f"The tag {GOOD_AS_MARKUP} is a call."
    assert result_of(agent(Says(text), Says("No."))) == withdrawn(text)


def test_reasoning_that_ends_in_a_call_is_asked_about(agent):
    stalled = Says(thinking=f"I need the weather.\n{GOOD_AS_MARKUP}")
    asked = agent(stalled, Says(GOOD))
    assert (asked.calls, asked.attempts) == ([OSLO], 2)
    assert result_of(agent(stalled, Says("No."))) == withdrawn("")


@pytest.mark.parametrize("arguments", [r'{"city": "$\beta$", "days": 3}', '{"keep": {"city": "Oslo", "days": 3}}'])
def test_a_fault_that_the_agent_would_not_notice_is_reprompted(agent, arguments):
    played = agent(Says(Call("get_weather", arguments)), Says(GOOD))
    assert (played.calls, played.attempts) == ([OSLO], 2)


@pytest.mark.parametrize("profile", ["app", "agent"])
def test_a_finish_that_announces_a_call_where_there_is_none_is_reprompted(profile):
    announced = Sends(completion({"content": "Let me look."}, finish="tool_calls"))
    played = Playbook()(announced, Says(GOOD), profile=profile)
    assert (played.text, played.calls) == ("Let me look.", [OSLO])


def test_an_id_that_the_history_holds_is_replaced():
    function = {"name": "get_time", "arguments": "{}"}
    said = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [{"id": "call_0", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "call_0", "content": "noon"},
    ]
    reply = Says(replace(GOOD, id="call_0"), replace(BAD, id="call_1"))
    played = Playbook()(reply, said=said, profile="agent")
    first, second = (item.id for item in played.turn.calls)
    assert (first.startswith("call_"), first != "call_0", second, played.repairs) == (
        True,
        True,
        "call_1",
        ["repeated-id"],
    )
    assert Playbook()(Says(replace(GOOD, id="call_0")), said=said).turn.calls[0].id == "call_0"


def test_usage_counts_only_the_output_that_is_kept(agent):
    played = agent(Says(DAMAGED, tokens=(100, 5000)), Says(GOOD, tokens=(5200, 20)))
    counts = [count for name, count in played.usage.items() if isinstance(count, int) and "duration" not in name]
    assert set(counts) <= {100, 20, 120, 0}
    assert 5020 in played.report["usage"].values()


def test_different_calls_go_out_though_the_request_allows_one():
    played = Playbook()(Says(GOOD, BAD), request={"parallel_tool_calls": False}, profile="agent")
    assert result_of(played) == untouched(GOOD, BAD)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"max_retries": 1}, BAD),
        ({"on_exhausted": "message"}, BAD),
        ({"unknown_keys": "reprompt"}, call("get_weather", city="Oslo", days=3, why="x")),
        ({"unknown_tools": "reprompt"}, call("weather", city="Oslo", days=3)),
        ({"recover_calls": "all"}, f"Let me look.\n{GOOD_AS_MARKUP}"),
        ({"policies": {"get_weather": {}}}, BAD),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_setting_that_is_given_beats_the_profile(agent, given, sent):
    played = agent(Says(sent), Says(GOOD), **given)
    assert (played.calls, played.attempts) == ([OSLO], 2)


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (Says(GOOD), exhausted()),
        (Says(GOOD, cut=True), exhausted(text="", attempts=2)),
        (Says(f"Go.\n{GOOD_AS_MARKUP}"), withdrawn(f"Go.\n{GOOD_AS_MARKUP}")),
    ],
    ids=["call", "cut", "leak"],
)
def test_no_header_escapes_a_policy(agent, reply, result):
    assert result_of(agent(reply, policies={"get_weather": {"rules": [{"check": "args.days < 3"}]}})) == result


def test_a_call_with_no_name_is_not_left_to_the_agent():
    played = Playbook()(Says(Call("", GOOD.arguments)), Says(GOOD), tools=[WEATHER, CLOCK], profile="agent")
    assert (played.calls, played.attempts) == ([OSLO], 2)


def test_markup_that_reached_the_limit_is_not_left_to_the_agent(agent):
    played = agent(Says(GOOD_AS_MARKUP, cut=True))
    assert (result_of(played), played.finish) == (exhausted(text="", attempts=2), "limit")


def test_a_comment_is_not_left_to_an_agent():
    commented = Says(Call("pay", '{"to": "alice", "amount": 10} // nicht senden'))
    assert result_of(Playbook()(commented, Says("No."), tools=TOOLS, profile="agent")) == withdrawn(with_note("No."))
