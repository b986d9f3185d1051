"""Refused requests, through a server and the SDKs."""

import gzip
import json

import pytest

from tests.support.refusing import LLAMA_ARGUMENTS, broken_history, error, refusing, strict_about_history
from tests.support.responses_provider import Responses, events_of
from tests.support.script import Call, Says, Sends
from tests.support.server import eventually
from tests.support.tools import GOOD, OSLO, WEATHER, chat_request


def compaction(api, model, **fields):
    return {"model": model, "input" if api == "responses" else "messages": broken_history(api), **fields}


@pytest.mark.not_in("ollama", "gemini")
def test_a_session_with_a_broken_history_goes_on(client, provider, app, server):
    provider.improvise = strict_about_history(client.api, Says(GOOD))
    client.history = broken_history(client.api)
    seen = client.ask(model=app.name)
    assert (seen.calls, seen.report["healed"]) == ([OSLO], ["past-arguments"])
    assert [call["healed"] for call in app.journal(1)] == [["past-arguments"]]
    assert app.metric("toolmend_healed_requests_total", model=app.name, healing="past-arguments") == 1
    (line,) = server.log_lines(app=app.name, healed=["past-arguments"])
    assert line["helped"]
    provider.improvise = lambda received: Says("Sunny.")
    assert client.go_on(model=app.name).text == "Sunny."
    assert len(provider.requests) == 3


@pytest.mark.not_in("ollama", "gemini")
def test_a_request_with_no_tools_is_healed_too(api, stream, provider, app):
    provider.improvise = strict_about_history(api.api, Says("Short"))
    for _ in range(2):
        response = app.post(api.path, json=compaction(api.api, app.name, stream=stream))
        assert (response.status_code, "Short" in response.text) == (200, True)
    assert len(provider.requests) == 3
    eventually(lambda: app.metric("toolmend_healed_requests_total", healing="past-arguments") == 2)


@pytest.mark.parametrize("tools", [{}, {"tools": chat_request()["tools"]}], ids=["forwarded", "checked"])
def test_the_first_error_keeps_its_bytes_and_headers(provider, app, tools):
    first = Sends(b'{ "error": "first" }', 422, {"x-request-id": "one"})
    provider.play(first, Sends(b"second", 400, {"x-request-id": "two"}))
    response = app.post("chat/completions", json=compaction("chat", app.name, **tools))
    assert (response.status_code, response.content, response.headers["x-request-id"]) == (422, first.body, "one")
    assert (len(provider.requests), app.metric("toolmend_healed_requests_total")) == (2, 0)


def test_a_compressed_error_is_read(provider, app):
    body = json.dumps({"error": "the request exceeds the available context size"})
    provider.play(Sends(gzip.compress(body.encode()), 400, {"content-encoding": "gzip"}))
    assert app.post("chat/completions", json=compaction("chat", app.name)).text == body
    assert len(provider.requests) == 1


@pytest.mark.parametrize("settings", [{"mode": "shadow"}, {"mode": "off"}, {"heal_requests": False}])
def test_an_app_can_do_without(provider, app, settings):
    app.configure(**settings)
    provider.play(error(LLAMA_ARGUMENTS, 500))
    assert app.post("chat/completions", json=compaction("chat", app.name)).status_code == 500
    assert len(provider.requests) == 1


def test_a_flag_turns_it_off(provider, start):
    own = start("--no-heal-requests")
    provider.play(error(LLAMA_ARGUMENTS, 500))
    assert own.http.post(f"{own.url}/v1/chat/completions", json=compaction("chat", "m")).status_code == 500
    assert len(provider.requests) == 1


@pytest.mark.not_in("ollama", "gemini")
def test_a_request_with_no_tools_is_cured_of_faults_that_are_named_one_at_a_time(api, stream, provider, app):
    taken = refusing('"tools"', "`tools` must not be an empty array.", strict_about_history(api.api, Says("Short")))
    provider.improvise = refusing("ud83c", "no low surrogate in string", taken)
    request = json.dumps(compaction(api.api, app.name, stream=stream, tools=[])).replace("Sunny.", r"Sunny \ud83c")
    response = app.post(api.path, content=request)
    assert (response.status_code, "Short" in response.text, len(provider.requests)) == (200, True, 3)


CODEX_TOOLS = [
    {"type": "namespace", "name": "mcp__sky__", "tools": [{"type": "function", **WEATHER}]},
    {"type": "custom", "name": "note", "format": {"type": "grammar", "syntax": "regex", "definition": "[a-z]+"}},
]


def skipping(server):
    """As llama.cpp does: the model sees only plain functions, and calls each of them."""

    def answer(received):
        names = [tool["name"] for tool in received.json["tools"] if tool["type"] == "function"]
        calls = [Call(name, '{"input": "hi"}' if name == "note" else GOOD.arguments) for name in names]
        whole = Responses().whole(Says(*calls) if calls else Says("I have no tools."), received.json)
        return Sends(list(events_of(whole)) if received.json["stream"] else whole, headers={"server": server})

    return answer


def output_for_codex(app, stream):
    response = app.post("responses", json={"model": app.name, "input": "Hi", "tools": CODEX_TOOLS, "stream": stream})
    whole = json.loads(response.text.rpartition("data: ")[2])["response"] if stream else response.json()
    return [(item["type"], item.get("namespace"), item.get("name"), item.get("input")) for item in whole["output"]]


def test_llama_cpp_is_known_by_its_header_and_gets_the_tools_that_it_would_skip(stream, provider, app):
    provider.improvise = skipping("llama.cpp")
    calls = [("function_call", "mcp__sky__", "get_weather", None), ("custom_tool_call", None, "note", "hi")]
    assert [output_for_codex(app, stream) for _ in range(2)] == [calls, calls]
    assert len(provider.requests) == 3
    assert (
        "regex grammar:\n[a-z]+"
        in provider.requests[1].json["tools"][1]["parameters"]["properties"]["input"]["description"]
    )


def test_any_other_server_keeps_its_namespaces(stream, provider, app):
    provider.improvise = skipping("other")
    assert (output_for_codex(app, stream), len(provider.requests)) == ([("message", None, None, None)], 1)


def test_if_llama_cpp_refuses_those_tools_the_app_still_gets_a_reply(stream, provider, app):
    provider.improvise = refusing("mcp__sky__get_weather", "No.", skipping("llama.cpp"))
    assert (output_for_codex(app, stream), len(provider.requests)) == ([("message", None, None, None)], 3)
