"""Tools go up in a form that upstream takes, and their calls are held to the real ones."""

import json
import re

import pytest

from tests.support.playbook import Playbook
from tests.support.refusing import LLAMA_GRAMMAR, LLAMA_PATTERN, USER, error, past_call, refusing, result, schema_sent
from tests.support.responses_provider import events_of, response
from tests.support.script import Call, Says, Sends, call
from tests.support.tools import WEATHER, tool

ONE_OF_TWO = {
    "anyOf": [{"$ref": "#/$defs/by_id"}, tool("", ["name"], name="string")["parameters"]],
    "$defs": {"by_id": tool("", ["id"], id="integer")["parameters"]},
}
FAULTS = {
    "schema-pattern": (tool("f", a={"type": "string", "pattern": r"\d"}), '"pattern"', LLAMA_PATTERN, "x", "1"),
    "schema-bound": (tool("f", a={"type": "string", "maxLength": 2000}), "maxLength", LLAMA_GRAMMAR, "x" * 2001, "x"),
    "schema-items": (tool("f", a={"minItems": 1, "type": "array"}), '"array"}', "array schema missing items", [], [1]),
}
NO_NAMESPACES = "tool type namespace not supported"


@pytest.mark.parametrize("healing", FAULTS)
def test_a_schema_goes_up_looser_and_the_real_one_is_enforced(play, healing):
    offered, mark, message, wrong, right = FAULTS[healing]
    replies = [refusing(mark, message, Says(call("f", a=value))) for value in (wrong, wrong, right)]
    played = play(*replies, tools=[offered])
    assert (played.calls, played.outcome, played.report["healed"]) == ([("f", {"a": right})], "reprompted", [healing])


def test_a_union_at_the_top_becomes_one_object(play):
    refusal = error(
        "tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"
    )
    played = play(refusal, Says(call("f")), Says(call("f", id=1)), tools=[{"name": "f", "parameters": ONE_OF_TWO}])
    fields = {"id": {"type": "integer"}, "name": {"type": "string"}}
    assert schema_sent(played.requests[1]) == {"type": "object", "properties": fields, "$defs": ONE_OF_TWO["$defs"]}
    assert (played.calls, played.outcome) == ([("f", {"id": 1})], "reprompted")


def test_only_the_keyword_goes_and_never_a_field_or_a_value_of_its_name():
    kept = {"pattern": {"type": "string", "maxLength": 9}, "b": {"default": {"pattern": "x"}}, "c": "array"}
    offered = tool("grep", a={"items": {"pattern": "x"}}, **kept)
    played = Playbook()(error(LLAMA_PATTERN), Says("Done."), tools=[offered])
    described = {"items": {"description": "Must match the regular expression x"}}
    assert schema_sent(played.requests[1]) == tool("grep", a=described, **kept)["parameters"]


def function(name):
    return {"type": "function", **WEATHER, "name": name}


def namespace(name, *members):
    return {"type": "namespace", "name": name, "tools": list(map(function, members))}


def calling(position, days=3):
    arguments = json.dumps({"city": "Oslo", "days": days})
    return refusing(
        '"namespace"', NO_NAMESPACES, lambda received: Says(Call(received.json["tools"][position]["name"], arguments))
    )


@pytest.fixture
def codex(stream):
    return Playbook("responses", stream)


def test_namespaces_go_up_flat_and_their_calls_come_back_in_them(codex):
    said = [USER, past_call("responses") | {"namespace": "mcp__sky__"}, result("responses")]
    choice = {"type": "function", "name": "get_weather", "namespace": "mcp__sky__"}
    request = {"tools": [namespace("mcp__sky__", "get_weather")], "tool_choice": choice}
    played = codex(calling(0), calling(0, days="soon"), calling(0), said=said, request=request)
    retry = played.requests[2].json
    assert [item["name"] for item in retry["input"] if "name" in item] == ["mcp__sky__get_weather"] * 2
    assert retry["tool_choice"] == {"type": "function", "name": "mcp__sky__get_weather"}
    assert [(made.namespace, made.name) for made in played.turn.calls] == [("mcp__sky__", "get_weather")]
    assert b"mcp__sky__get_weather" not in played.body


@pytest.mark.parametrize(
    ("position", "real"), list(enumerate([("", "a__b__c"), ("a", "b__c"), ("a__b", "c"), ("n.s" * 20, "t" * 30)]))
)
def test_names_that_collide_or_are_too_long_stay_apart(codex, position, real):
    tools = [function("a__b__c"), namespace("a", "b__c"), namespace("a__b", "c"), namespace("n.s" * 20, "t" * 30)]
    played = codex(calling(position), request={"tools": tools})
    names = {sent["name"] for sent in played.requests[1].json["tools"]}
    assert sum(bool(re.fullmatch(r"[\w-]{1,64}", name)) for name in names) == 4
    assert [(made.namespace, made.name) for made in played.turn.calls] == [real]
    assert played.outcome == "valid"


def test_a_choice_of_a_namespace_still_binds(codex):
    request = {"tools": [function("x"), namespace("n", "a", "b")], "tool_choice": {"type": "namespace", "name": "n"}}
    played = codex(calling(0), calling(0), calling(2), request=request)
    assert played.requests[1].json["tool_choice"] == "required"
    assert [(made.namespace, made.name) for made in played.turn.calls] == [("n", "b")]


def test_a_call_that_leaks_under_its_flat_name_comes_back_in_its_namespace(codex):
    leak = '<tool_call>{"name": "mcp__sky__look", "arguments": {"city": "Oslo", "days": 3}}</tool_call>'
    played = codex(error(NO_NAMESPACES), Says(leak), request={"tools": [namespace("mcp__sky__", "look")]})
    assert [(made.namespace, made.name) for made in played.turn.calls] == [("mcp__sky__", "look")]


@pytest.mark.parametrize(
    "made",
    [
        {"type": "custom_tool_call", "input": "*** Begin Patch"},
        {"type": "function_call", "arguments": '{"input": "*** Begin Patch"}'},
    ],
)
def test_a_custom_tool_comes_back_in_its_namespace(codex, made):
    whole = response([made | {"id": "item_1", "call_id": "call_1", "name": "edit__patch"}])
    tools = [{"type": "namespace", "name": "edit", "tools": [{"type": "custom", "name": "patch"}]}]
    played = codex(
        error(NO_NAMESPACES), Sends(list(events_of(whole)) if codex.stream else whole), request={"tools": tools}
    )
    (got,) = played.turn.calls
    assert (got.namespace, got.name, got.custom_input) == ("edit", "patch", "*** Begin Patch")


def test_allowed_tools_and_added_tools_go_up_flat(codex):
    said = [USER, {"type": "additional_tools", "role": "developer", "tools": [namespace("m", "c")]}]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [namespace("n", "a"), {"type": "web_search"}]}
    played = codex(calling(0), said=said, request={"tools": [namespace("n", "a", "b")], "tool_choice": choice})
    sent = played.requests[1].json
    assert sent["tool_choice"]["tools"] == [{"type": "function", "name": "n__a"}, {"type": "web_search"}]
    assert sent["input"][1]["tools"] == [function("m__c")]
