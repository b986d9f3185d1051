"""Which tool a call goes out to, and the calls to tools that are not ours to judge."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import exhausted, inputs, repaired, result_of
from tests.support.retries import TIME, as_seen
from tests.support.script import Call, Says, call
from tests.support.tools import CLOCK, GOOD, OSLO, SLOPPY, WEATHER, tool

chat = Playbook("chat")
responses = Playbook("responses")


def test_a_respelt_name_goes_out_as_offered(play):
    played = play(Says(Call("GetWeather", SLOPPY.arguments)))
    assert (played.calls, played.repairs) == ([OSLO], ["name-case", "quoted-number"])


@pytest.mark.parametrize(
    "sent", [Call("get_weather", SLOPPY.arguments, extra={"namespace": "met"}), Call("met.get_weather", GOOD.arguments)]
)
def test_a_call_goes_out_in_the_namespace_of_its_tool(sent):
    other = {"type": "function", **tool("get_weather", days="string")}
    tools = [other, {"type": "namespace", "name": "met", "tools": [{"type": "function", **WEATHER}]}]
    played = responses(Says(sent), request={"tools": tools})
    assert (played.calls, played.turn.calls[0].namespace) == ([OSLO], "met")


def test_a_repaired_call_keeps_a_namespace_that_is_its_own_name():
    played = responses(Says(Call(SLOPPY.name, SLOPPY.arguments, extra={"namespace": SLOPPY.name})))
    assert (played.calls, played.turn.calls[0].namespace) == ([OSLO], SLOPPY.name)


@pytest.mark.parametrize(
    ("sent", "options"),
    [
        (call("elsewhere"), {"unknown_tools": "pass"}),
        (call("elsewhere"), {"request": {"tools": [{"type": "function", **WEATHER}, {"type": "tool_search"}]}}),
        (Call("GetWeather", SLOPPY.arguments), {"policies": {"get_weather": {"mode": "shadow"}}}),
        (call("elsewhere"), {"mode": "shadow", "policies": {"get_weather": {"mode": "enforce"}}}),
    ],
    ids=["let through", "may have been searched for", "its tool is in shadow", "the app is in shadow"],
)
def test_a_call_that_is_not_ours_to_judge_goes_out_as_it_came(sent, options):
    played = responses(Says(sent), **options)
    assert (played.turn.calls[0].name, inputs(played), played.report) == (sent.name, [sent.arguments], None)


def test_a_tool_that_the_provider_defines_has_only_its_name_repaired():
    messages, bash = Playbook("messages"), {"tools": [{"type": "bash_20250124", "name": "bash"}]}
    assert messages(Says(call("Bash", command=1)), request=bash).calls == [("bash", {"command": 1})]
    assert result_of(messages(Says('[TOOL_CALLS]bash[ARGS]{"command": "ls"}'), request=bash)) == exhausted()


@pytest.mark.parametrize(
    ("setting", "result"), [("pass", repaired(call("get_time", zone="1"))), ("reprompt", exhausted())]
)
def test_an_unlisted_tool_that_may_pass_is_held_to_its_registration(setting, result):
    unlisted = {"tools": [{"type": "function", "function": WEATHER}]}
    options = {"tools": [CLOCK], "policies": {"get_time": {}}, "request": unlisted, "unknown_tools": setting}
    assert result_of(chat(Says(call("get_time", zone=1)), **options)) == result


IN_THE_NAME = Call("get_time<arg_key>zone</arg_key><arg_value>CET</arg_value>", "{}")


def test_a_call_that_the_server_left_in_the_name_is_that_call(play):
    played = play(Says(IN_THE_NAME), tools=[CLOCK])
    assert (played.calls, played.repairs) == (as_seen([TIME]), ["call-in-name"])


def test_a_call_in_the_name_is_not_changed_for_a_tool_in_shadow_mode(play):
    played = play(Says(IN_THE_NAME), Says(TIME), tools=[CLOCK], policies={"get_time": {"mode": "shadow"}})
    assert (played.calls, played.attempts) == (as_seen([TIME]), 2)


def test_unknown_tools_can_be_let_through(play):
    assert play(Says(call("elsewhere", a=1)), unknown_tools="pass").calls == [("elsewhere", {"a": 1})]
