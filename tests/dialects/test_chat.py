"""The habits of Chat Completions servers."""

import json

import pytest

from tests.support.chat_provider import DONE, chunk, completion, entry
from tests.support.script import Call, Says, Sends
from tests.support.sdks import ERRORS, Chat
from tests.support.tools import BAD, GOOD, OSLO, SLOPPY, WEATHER, chat_request, tool

LIMA = ("get_weather", {"city": "Lima", "days": 1})
OSLO_TEXT, LIMA_TEXT = json.dumps(OSLO[1]), json.dumps(LIMA[1])
USAGE = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}


def fragment(arguments, name=None, finish=None, **fields):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chunk({"tool_calls": [{"function": function, **fields}]}, finish)


@pytest.fixture
def streaming(app):
    return Chat(app.url, stream=True)


NAME = "get_weather"
QUIRKS = {
    "no index": [fragment(OSLO_TEXT, NAME, id="a"), fragment(LIMA_TEXT, NAME, id="b")],
    "index always 0": [fragment(OSLO_TEXT, NAME, id="a", index=0), fragment(LIMA_TEXT, NAME, id="b", index=0)],
    "index from 1": [fragment(OSLO_TEXT, NAME, id="a", index=1), fragment(LIMA_TEXT, NAME, id="b", index=2)],
    "a new id on each fragment": [
        fragment(OSLO_TEXT[:9], NAME, id="a", index=0),
        fragment(OSLO_TEXT[9:], id="x", index=0),
        fragment(LIMA_TEXT, NAME, id="b", index=1),
    ],
    "empty ids and repeated names": [
        fragment(OSLO_TEXT[:9], NAME, id="", index=0),
        fragment(OSLO_TEXT[9:], NAME, id="", index=0),
        fragment(LIMA_TEXT, NAME, id="", index=1),
    ],
    "interleaved": [
        fragment(OSLO_TEXT[:9], NAME, id="a", index=0),
        fragment(LIMA_TEXT, NAME, id="b", index=1),
        fragment(OSLO_TEXT[9:], index=0),
    ],
    "arguments as objects": [fragment(OSLO[1], NAME, id="a", index=0), fragment(LIMA[1], NAME, id="b", index=1)],
    "a finish on every chunk": [
        fragment(OSLO_TEXT[:9], NAME, "stop", id="a", index=0),
        fragment(OSLO_TEXT[9:], None, "stop", index=0),
        fragment(LIMA_TEXT, NAME, "stop", id="b", index=1),
    ],
    "comments": [b": busy\n\n", fragment(OSLO_TEXT, NAME, id="a"), b":\r\n\r\n", fragment(LIMA_TEXT, NAME, id="b")],
}


@pytest.mark.parametrize("events", QUIRKS.values(), ids=QUIRKS)
def test_any_servers_fragments_become_whole_calls(streaming, provider, events):
    provider.play(Sends([*events, chunk({}, "stop"), DONE]))
    seen = streaming.ask()
    assert (seen.calls, seen.finish) == ([OSLO, LIMA], "calls")
    deltas = [item for event in seen.events for c in event["choices"] for item in c["delta"].get("tool_calls", ())]
    assert [(delta["index"], delta["type"]) for delta in deltas] == [(0, "function"), (1, "function")]
    assert len({delta["id"] for delta in deltas} - {""}) == 2


@pytest.mark.parametrize("arguments", ["", None])
def test_no_arguments_become_an_empty_object(streaming, provider, arguments):
    provider.play(Sends([fragment(arguments, "ping", "tool_calls", id="a", index=0), DONE]))
    assert streaming.ask(tool("ping")).raw == [("a", "ping", "{}")]


def test_usage_on_every_chunk_is_sent_once(streaming, provider):
    early = USAGE | {"completion_tokens": 1}
    provider.play(Sends([chunk({"content": "Hi"}, usage=early), chunk({}, "stop", usage=USAGE), DONE]))
    assert streaming.ask().tokens == (5, 2)


def test_groqs_usage_is_counted(streaming, provider):
    def attempt(sent):
        return Sends([fragment(sent.arguments, NAME, id="a"), chunk({}, "tool_calls", x_groq={"usage": USAGE}), DONE])

    provider.play(attempt(BAD), attempt(GOOD))
    assert streaming.ask().report["usage"]["total_tokens"] == 14


def test_azures_filter_chunks_pass_and_lend_no_id(app, provider):
    filtered = {"id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": []}
    provider.play(Sends([filtered, fragment(OSLO_TEXT, NAME, "tool_calls", id="a", index=0), DONE]))
    lines = app.post("chat/completions", json=chat_request(stream=True)).text.split("\n\n")
    first, *rest = (json.loads(line[6:]) for line in lines[:-2])
    assert (first, {event["id"] for event in rest}, lines[-2]) == (filtered, {"chatcmpl-1"}, "data: [DONE]")


def test_an_error_after_a_200_reaches_the_app_with_no_half_call(streaming, provider):
    provider.play(Sends([fragment(OSLO_TEXT, NAME, id="a", index=0), {"error": {"message": "overloaded"}}]))
    with pytest.raises(ERRORS, match="overloaded"):
        streaming.ask()


def test_ollamas_lost_error_is_reprompted(streaming, provider):
    provider.play(Sends([chunk({"role": "assistant", "content": ""})]), Says(GOOD))
    assert streaming.ask().calls == [OSLO]


def test_geminis_malformed_call_is_reprompted(app, provider, stream):
    reason = "function_call_filter: MALFORMED_FUNCTION_CALL"
    provider.play(Sends([chunk({}, reason), DONE] if stream else completion({}, finish=reason)), Says(GOOD))
    seen = Chat(app.url, stream).ask()
    assert (seen.calls, seen.finish) == ([OSLO], "calls")


def test_geminis_thought_signature_stays_with_its_call(streaming, provider):
    signed = {"extra_content": {"google": {"thought_signature": "sig"}}}
    own_delta = chunk({"tool_calls": [signed]})
    provider.play(Sends([fragment(BAD.arguments, NAME, id="a"), own_delta, chunk({}, "stop"), DONE]), Says(GOOD))
    streaming.ask()
    assert provider.requests[1].json["messages"][1]["tool_calls"][0].items() >= signed.items()
    assert streaming.history[1]["tool_calls"][0].items() >= signed.items()


def test_each_choice_is_checked_and_asked_again_by_itself(app, provider, stream):
    sent = [GOOD, SLOPPY, Call(NAME, '{"city": "Lima"}')]
    events = [chunk({"tool_calls": [entry(c) | {"index": 0}]}, "tool_calls", index) for index, c in enumerate(sent)]
    whole = completion(*({"tool_calls": [entry(c)]} for c in sent))
    provider.play(Sends([*events, DONE] if stream else whole), Says(Call(NAME, LIMA_TEXT)))
    completions = Chat(app.url, stream).openai.chat.completions
    if stream:
        with completions.stream(**chat_request(n=3)) as chunks:
            choices = chunks.get_final_completion().choices
    else:
        choices = completions.create(**chat_request(n=3)).choices
    assert [c.message.tool_calls[0].function.arguments for c in choices] == [OSLO_TEXT, OSLO_TEXT, LIMA_TEXT]
    assert provider.requests[1].json["n"] == 1


def test_a_legacy_function_call_is_checked(app, provider):
    def attempt(sent):
        return Sends(completion({"function_call": entry(sent)["function"]}, finish="function_call"))

    provider.play(attempt(BAD), attempt(SLOPPY))
    request = {"model": "m", "messages": [], "functions": [WEATHER]}
    (choice,) = app.post("chat/completions", json=request).json()["choices"]
    assert (choice["message"]["function_call"]["arguments"], choice["finish_reason"]) == (OSLO_TEXT, "function_call")
    assert provider.requests[1].json["messages"][-1]["role"] == "function"


def test_a_custom_tools_input_is_never_read_as_json(app, provider):
    custom = {"id": "c", "type": "custom", "custom": {"name": "patch", "input": "{'a': 1,"}}
    provider.play(Sends(completion({"tool_calls": [custom, entry(SLOPPY)]})))
    request = chat_request()
    request["tools"].append({"type": "custom", "custom": {"name": "patch"}})
    kept, repaired = app.post("chat/completions", json=request).json()["choices"][0]["message"]["tool_calls"]
    assert (kept, repaired["function"]["arguments"]) == (custom, OSLO_TEXT)


def test_unknown_fields_survive_a_repair(app, provider):
    sent = Call(NAME, SLOPPY.arguments, "a", {"vendor": 1})
    provider.play(Sends(completion({"tool_calls": [entry(sent)], "mood": "fine"}, cost=12345678901234567890123)))
    reply = app.post("chat/completions", json=chat_request()).json()
    message = reply["choices"][0]["message"]
    assert (reply["cost"], message["mood"], message["tool_calls"][0]["vendor"]) == (12345678901234567890123, "fine", 1)


def test_two_tools_under_one_index_and_id_are_two_calls(streaming, provider):
    calls = [fragment(OSLO_TEXT, NAME, id="a", index=0), fragment("{}", "ping", "tool_calls", id="a", index=0)]
    provider.play(Sends([*calls, DONE]))
    assert streaming.ask(WEATHER, tool("ping")).calls == [OSLO, ("ping", {})]
