"""What is particular to Responses: stored state, and kinds of tools."""

import json

import pytest

from tests.support.responses_provider import answered_calls, events_of, response
from tests.support.script import Call, Says, Sends, call
from tests.support.sdks import ERRORS, Responses
from tests.support.tools import ALSO_GOOD, BAD, GOOD, OSLO, SLOPPY, WEATHER

LEAK = f'<tool_call>{{"name": "get_weather", "arguments": {GOOD.arguments}}}</tool_call>'
SCRIPTS = {
    "repair": [[SLOPPY]],
    "recovered call": [["<think>Let me look.</think>", LEAK]],
    "retry": [[BAD], [GOOD]],
    "recovered retry": [[BAD], [LEAK]],
    "one call fewer": [[ALSO_GOOD, BAD], [GOOD], [GOOD]],
    "one call more": [[BAD], [ALSO_GOOD, GOOD], [ALSO_GOOD, GOOD]],
    "both again": [[ALSO_GOOD, BAD], [ALSO_GOOD, GOOD]],
    "in another order": [[ALSO_GOOD, BAD], [GOOD, ALSO_GOOD]],
    "withdrawn": [[BAD], ["Which day?"]],
    "exhausted": [[ALSO_GOOD, BAD], [BAD], [BAD]],
}


@pytest.fixture
def client(app, stream):
    return Responses(app.url, stream)


@pytest.mark.parametrize("thinking", [None, "Hm."], ids=["plain", "reasoning"])
@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
@pytest.mark.parametrize("state", ["previous_response_id", "items", "references", "store off"])
def test_the_next_turn_works_however_state_is_kept(client, provider, script, thinking, state):
    provider.play(*(Says(*parts, thinking=thinking) for parts in script), Says("Sunny."))
    options = {"store": False} if state == "store off" else {}
    cities = sorted(arguments["city"] for _, arguments in client.ask(**options).calls)
    if state == "references":
        client.history = [{"type": "item_reference", "id": i["id"]} if "id" in i else i for i in client.history]
    seen = client.go_on_by_id() if state == "previous_response_id" else client.go_on(**options)
    assert (seen.text, answered_calls(provider)) == ("Sunny.", cities)


def test_another_replica_continues_after_a_retry(start, provider, database_url):
    first, second = (start("--database", database_url, wait=False) for _ in range(2))
    first.wait_until_ready()
    second.wait_until_ready()
    provider.play(Says(ALSO_GOOD, BAD), Says(ALSO_GOOD, GOOD), Says("Sunny."))
    client = Responses(first.url, stream=True)
    client.ask()
    client.url = second.url
    assert (client.go_on_by_id().text, answered_calls(provider)) == ("Sunny.", ["Lima", "Oslo"])


def test_a_retry_resends_the_instructions(client, provider):
    provider.play(Says(BAD), Says(GOOD))
    client.ask(instructions="Be brief.")
    assert provider.requests[1].json["instructions"] == "Be brief."


def test_a_conversation_is_never_asked_again_and_stays_usable(client, provider, app):
    provider.play(Says(BAD), Says(SLOPPY), Says("Sunny."))
    assert client.ask(conversation=app.name).outcome == "exhausted"
    assert client.go_on_by_id(conversation=app.name).calls == [OSLO]
    assert client.go_on_by_id(conversation=app.name).text == "Sunny."


def post(app, **fields):
    return app.post("responses", json={"model": "m", "input": "Hello", **fields}).json()


def test_a_namespaced_tool_is_found_by_namespace_and_name(app, provider):
    other = {"type": "function", "name": "get_weather", "parameters": {"properties": {"days": {"type": "string"}}}}
    tools = [other, {"type": "namespace", "name": "met", "tools": [Responses.offer(WEATHER)]}]
    provider.play(Says(SLOPPY, Call(SLOPPY.name, SLOPPY.arguments, extra={"namespace": "met"})))
    assert [item["arguments"] for item in post(app, tools=tools)["output"]] == [SLOPPY.arguments, GOOD.arguments]


def test_tools_that_the_history_loaded_are_checked(app, provider):
    loaded = {"type": "additional_tools", "role": "developer", "tools": [Responses.offer(WEATHER)]}
    provider.play(Says(SLOPPY))
    assert post(app, input=[loaded])["output"][0]["arguments"] == GOOD.arguments


def test_with_tool_search_an_unlisted_tool_passes(app, provider):
    provider.play(Says(call("deferred", a=1)))
    assert "toolmend" not in post(app, tools=[{"type": "tool_search"}, Responses.offer(WEATHER)])


def test_custom_calls_and_unknown_items_and_events_pass_in_order(app, provider):
    output = [
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": SLOPPY.name, "arguments": SLOPPY.arguments},
        {"type": "novelty", "id": "n_1", "x": 1},
        {"type": "custom_tool_call", "id": "ctc_1", "call_id": "b", "name": "patch", "input": "{'a',"},
    ]
    *events, last = events_of(response(output))
    provider.play(Sends([*events, {"type": "response.novelty", "x": 2}, last]))
    request = {"input": "Hi", "stream": True, "tools": [Responses.offer(WEATHER), {"type": "custom", "name": "patch"}]}
    got = [json.loads(line[6:]) for line in app.post("responses", json=request).text.split("\n") if line[:5] == "data:"]
    assert [event["item"] for event in got if event["type"] == "response.output_item.done"][1:] == output[1:]
    assert [event["type"] for event in got[-2:]] == ["response.novelty", "response.completed"]


@pytest.mark.parametrize(
    "event",
    [
        {"type": "error", "code": "server_error", "message": "overloaded"},
        {"type": "response.failed", "response": response([], status="failed", error={"message": "overloaded"})},
    ],
    ids=["flat error", "failed response"],
)
def test_a_failure_makes_the_sdk_raise(app, provider, event):
    provider.play(Sends([next(events_of(response([]))), event]))
    with pytest.raises(ERRORS, match="overloaded"):
        Responses(app.url, stream=True).ask()


def test_a_background_request_is_only_forwarded(app, provider):
    provider.play(Sends(queued := response([], status="queued")))
    assert post(app, background=True, tools=[Responses.offer(WEATHER)]) == queued


@pytest.mark.parametrize(
    ("item", "requests"),
    [
        ({"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}}, 2),
        ({"type": "shell_call", "action": {"commands": ["ls"]}, "environment": {"type": "local"}}, 2),
        ({"type": "shell_call", "action": {"commands": ["ls"]}, "environment": {"type": "container_reference"}}, 1),
    ],
    ids=["patch", "local shell", "hosted shell"],
)
def test_only_a_tool_that_has_run_rules_out_a_reprompt(app, provider, item, requests):
    item = item | {"id": "item_1", "call_id": "a", "status": "completed"}
    bad = {"type": "function_call", "call_id": "b", "name": BAD.name, "arguments": BAD.arguments}
    retry = [item | {"call_id": "c"}, bad | {"call_id": "d", "arguments": GOOD.arguments}]
    provider.play(Sends(response([item, bad])), Sends(response(retry)))
    output = app.post("responses", json={"input": "Hi", "tools": [Responses.offer(WEATHER)]}).json()["output"]
    assert len(provider.requests) == requests
    assert [entry["type"] for entry in output] == [item["type"], "function_call" if requests == 2 else "message"]


def test_a_background_stream_is_checked_and_its_retry_is_not_left_running(app, provider):
    provider.play(Says(BAD), Says(GOOD), Says("Sunny."))
    client = Responses(app.url, stream=True)
    assert client.ask(background=True).calls == [OSLO]
    assert [request.json["background"] for request in provider.requests] == [True, False]
    assert (client.go_on_by_id().text, answered_calls(provider)) == ("Sunny.", ["Oslo"])


@pytest.mark.parametrize("script", [[GOOD], [SLOPPY], [BAD, GOOD]], ids=["valid", "repaired", "reprompted"])
def test_a_call_whose_namespace_is_its_own_name_is_checked_and_keeps_it(client, provider, script):
    provider.play(*(Says(Call(sent.name, sent.arguments, extra={"namespace": sent.name})) for sent in script))
    assert client.ask().calls == [OSLO]
    assert (client.history[-1]["namespace"], len(provider.requests)) == ("get_weather", len(script))


def test_a_tool_that_an_earlier_turn_added_is_not_unknown(client, provider):
    client.history.append({"type": "additional_tools", "tools": [{"type": "function", "name": "added"}]})
    provider.play(Says("Hello."), Says("Yes?"), Says(call("added", a=1)))
    client.ask()
    client.go_on_by_id()
    assert client.go_on_by_id().calls == [("added", {"a": 1})]


def test_a_tool_that_no_turn_added_is_still_unknown(client, provider):
    provider.play(Says(BAD), Says(GOOD), Says("Yes?"), Says(call("invented", a=1)), Says(GOOD))
    client.ask()
    client.go_on_by_id()
    assert client.go_on_by_id().calls == [OSLO]


@pytest.mark.parametrize("field", ["previous_response_id", "conversation"])
def test_a_stored_history_that_was_not_seen_may_hold_any_tool(app, client, provider, field):
    provider.dialects["responses"].histories[app.name] = []
    provider.play(Says(call("added", a=1), SLOPPY))
    assert client.ask(**{field: app.name}).calls == [("added", {"a": 1}), OSLO]
