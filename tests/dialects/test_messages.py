"""What is particular to Messages: signed thinking, and kinds of blocks."""

import pytest

from tests.support.messages_provider import events_of, message, signature
from tests.support.script import Call, Says, Sends
from tests.support.sdks import STATUS_ERRORS, Messages
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, tool


@pytest.fixture
def client(app, stream):
    return Messages(app.url, stream)


def use(days, **fields):
    return {
        "type": "tool_use",
        "id": "toolu_1",
        "name": "get_weather",
        "input": {"city": "Oslo", "days": days},
    } | fields


def sending(client, blocks, stop_reason="tool_use"):
    whole = message(blocks, stop_reason)
    return Sends(list(events_of(whole)) if client.stream else whole)


def thought(text, blocks_before):
    return {"type": "thinking", "thinking": text, "signature": signature(text, blocks_before)}


@pytest.mark.parametrize(("days", "kept"), [(3, ["First.", "Then."]), ("3", ["First."])], ids=["valid", "repaired"])
def test_thinking_that_a_repair_would_void_is_left_out(client, provider, days, kept):
    provider.play(sending(client, [thought("First.", []), use(days), thought("Then.", [use(days)])]), Says("Sunny."))
    assert client.ask().calls == [OSLO]
    assert [block["thinking"] for block in client.history[1]["content"] if block["type"] == "thinking"] == kept
    assert client.go_on().text == "Sunny."


def test_a_retry_marks_its_results_as_errors(client, provider):
    provider.play(Says(BAD), Says(GOOD))
    client.ask()
    assert [block["is_error"] for block in provider.requests[1].json["messages"][-1]["content"]] == [True]


def test_calls_that_the_provider_disowns_are_not_run(client, provider):
    provider.play(sending(client, [use(5)], "schema_enforcement_failed"), Says(GOOD), Says(GOOD))
    seen = client.ask()
    assert (seen.calls, seen.finish) == ([OSLO], "calls")


def test_a_paused_turn_and_unknown_blocks_are_left_alone(client, provider):
    blocks = [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}, {"type": "novelty", "x": 1}]
    provider.play(sending(client, blocks, "pause_turn"))
    seen = client.ask()
    assert (seen.finish, seen.report, client.history[1]["content"]) == ("pause_turn", None, blocks)


def test_a_tool_with_no_schema_passes_unchecked(client, provider):
    provider.play(Says(Call("bash", '{"command": 3}')))
    assert client.ask(WEATHER, {"type": "bash_20250124", "name": "bash"}).calls == [("bash", {"command": 3})]


def test_a_streamed_call_with_no_arguments_is_valid(app, provider):
    provider.play(Says(Call("ping", "")))
    seen = Messages(app.url, stream=True).ask(tool("ping"))
    assert (seen.calls, seen.report) == ([("ping", {})], None)


def test_numbers_in_a_whole_reply_keep_their_spelling(app, provider):
    body = b'{"content": [{"type": "tool_use", "id": "a", "name": "f", "input": {"n": "1", "price": 1.10}}]}'
    provider.play(Sends(body, headers={"content-type": "application/json"}))
    reply = app.post("messages", json={"messages": [], "tools": [Messages.offer(tool("f", n="integer"))]})
    assert '{"n": 1, "price": 1.10}' in reply.text


def test_the_key_version_and_query_go_upstream_on_every_attempt(client, provider):
    provider.play(Says(BAD), Says(GOOD))
    client.ask(extra_headers={"anthropic-beta": "b1"}, extra_query={"beta": "true"})
    for request in provider.requests:
        assert (request.path, request.headers["anthropic-beta"]) == ("/v1/messages?beta=true", "b1")
        assert "sk-test-key" in request.headers.get("x-api-key", request.headers.get("authorization"))
        assert request.headers["anthropic-version"]


def test_toolmends_own_errors_have_anthropics_shape(server):
    with pytest.raises(STATUS_ERRORS) as raised:
        Messages(f"{server.url}/apps/absent", stream=False).ask()
    assert (raised.value.body["type"], raised.value.body["error"]["type"]) == ("error", "not_found_error")


def test_a_thread_with_tools_is_refused_in_the_way_that_the_sdk_understands(client, provider):
    with pytest.raises(STATUS_ERRORS, match="without `thread`") as raised:
        client.ask(extra_body={"thread": {"type": "create"}})
    assert (raised.value.error_code, provider.requests) == ("thread_unsupported_request", [])


def test_passthrough_does_not_let_the_sdk_close_json_that_was_cut(app, provider):
    app.configure(on_exhausted="passthrough", max_retries=0)
    cut = '{"city": "Oslo", "days": 3, "filter": "only'
    provider.play(Says(Call("get_weather", cut)))
    assert Messages(app.url, stream=True).ask().calls == [("get_weather", {"INVALID_JSON": cut})]
