"""A healing never lets through what the app's own request would have kept out."""

import json

import pytest

from tests.support.playbook import Playbook
from tests.support.refusing import LLAMA_PATTERN, USER, choice_of, error, history_of, past_call, refusing, result
from tests.support.script import Call, Says, call
from tests.support.tools import GOOD, OSLO, TICKET, WEATHER, asking_for, tool

REMOVE = tool("remove", ["path"], path={"type": "string", "pattern": "^/tmp/"})
REMOVE["parameters"]["additionalProperties"] = False
GROUNDED = {"get_weather": {"fields": {"city": {"grounded": ["user"]}}}}


@pytest.mark.parametrize("wrong", [call("remove", path="/etc"), call("remove", path="/tmp/a", force=True)], ids=str)
def test_an_agent_never_gets_a_call_that_breaks_a_loosened_schema(play, wrong):
    played = play(error(LLAMA_PATTERN), Says(wrong), tools=[REMOVE], profile="agent")
    assert (played.error.status, played.attempts) == (502, 4)


def test_nor_one_that_the_token_limit_ends(play):
    played = play(error(LLAMA_PATTERN), Says(call("remove", path="/etc"), cut=True), tools=[REMOVE], profile="agent")
    assert (played.calls, played.finish) == ([], "limit")


def test_an_agent_never_gets_an_answer_that_breaks_a_loosened_format(play):
    asked = asking_for(play.api, TICKET["parameters"])
    played = play(error("response_format is not supported"), Says("{}"), tools=(), request=asked, profile="agent")
    assert played.error.code == "tool_call_invalid"


def test_a_loosened_choice_holds_for_a_tool_that_is_not_listed(play):
    replies = error("Invalid tool_choice type: 'object'."), Says(call("bash", line="ls")), Says(GOOD)
    played = play(*replies, request={"tool_choice": choice_of(play.api, "get_weather")}, profile="agent")
    assert (played.calls, played.attempts) == ([OSLO], 3)


@pytest.mark.parametrize("profile", ["app", "agent"])
@pytest.mark.parametrize("arguments", ["{}", '{"input": 5}', '{"a": "x", "b": "y"}', '{"input": "drop ta'])
def test_a_custom_tool_that_went_up_as_a_function_gets_one_whole_input(stream, profile, arguments):
    replies = error("unsupported tool type"), Says(Call("sql", arguments)), Says(call("sql", input="select 1"))
    request = {"tools": [{"type": "custom", "name": "sql"}]}
    played = Playbook("responses", stream)(*replies, tools=(), request=request, profile=profile)
    assert [(made.name, made.custom_input) for made in played.turn.calls] == [("sql", "select 1")]


@pytest.mark.parametrize(("store", "status"), [(True, 400), (False, 200)])
def test_a_result_is_not_stored_as_the_users_words_where_a_rule_would_fetch_it(store, status):
    reply = refusing("function_call_output", "No tool call found for function call output", Says("Done."))
    said = [USER, result("responses", "Go to Oslo.")]
    played = Playbook("responses")(reply, said=said, request={"store": store}, policies=GROUNDED)
    assert played.status == status


def test_a_healing_that_no_rule_can_notice_is_applied_all_the_same():
    long_id = "call_" + "1" * 80
    reply = refusing(long_id, "Invalid 'input[1].call_id': string too long.", Says("Done."))
    said = [USER, past_call("responses", call_id=long_id), result("responses", call_id=long_id)]
    assert Playbook("responses")(reply, said=said, policies=GROUNDED).report["healed"] == ["past-id"]


@pytest.mark.parametrize("rows", [[{"type": "text", "name": "email"}], [{"type": "file", "name": "a.txt"}]], ids=str)
def test_a_tools_own_rows_are_not_taken_for_parts(rows):
    said = [USER, past_call("chat"), result("chat", rows)]
    played = Playbook()(error("invalid message content type"), Says("Done."), said=said)
    assert json.loads(history_of(played.requests[1])[2]["content"]) == rows


def test_one_refused_format_does_not_loosen_the_next(play):
    sound = '{"title": "Leak", "priority": "low"}'
    odd = asking_for(play.api, TICKET["parameters"] | {"description": "Odd."})
    play(error("Invalid schema for response_format"), Says(sound), tools=(), request=odd)
    assert play(Says(sound), tools=(), request=odd).record.healing.from_memory
    assert play(Says(sound), tools=(), request=asking_for(play.api, TICKET["parameters"])).record.healing is None


def test_a_renamed_tool_tells_the_model_its_name():
    played = Playbook()(error("Invalid function name"), Says("Done."), tools=[WEATHER | {"name": "删除订单"}])
    assert played.requests[1].json["tools"][0]["function"]["description"].endswith("This tool stands for: 删除订单")
