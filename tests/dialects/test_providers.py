"""A re-prompt, and the app's next request, must be ones that the provider accepts."""

import json
import re
from dataclasses import replace

import pytest

from proxy.core.model.ids import fresh_id
from proxy.core.model.reply import Call
from proxy.dialects.responses.request import ResponsesRequest
from tests.support import messages_provider, responses_provider
from tests.support.chat_provider import DONE, Chat, chunk, completion, entry
from tests.support.playbook import Playbook
from tests.support.script import Says, Sends, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
KIMI_ID = "functions.get_weather:0"
LEAK = f'<tool_call>{{"name": "get_weather", "arguments": {GOOD.arguments}}}</tool_call>'
ASKED = {"role": "user", "content": "Weather?"}


def chat_reply(stream, *deltas, finish="tool_calls"):
    if stream:
        return Sends([*map(chunk, deltas), chunk({}, finish), DONE])
    message = {}
    for delta in deltas:
        message |= {key: message.get(key, type(value)()) + value for key, value in delta.items()}
    return Sends(completion(message, finish=finish))


def responses_reply(stream, *output):
    whole = responses_provider.response(list(output))
    return Sends(list(responses_provider.events_of(whole)) if stream else whole)


def events_in(played):
    return [json.loads(line[6:]) for line in played.body.split(b"\n") if line.startswith(b"data: {")]


def require_next_request(played, model):
    said = played.turn.wire
    results = [{"role": "tool", "tool_call_id": item["id"], "content": "done"} for item in said["tool_calls"]]
    Chat().validate({"model": model, "messages": [ASKED, said, *results]})


@pytest.mark.parametrize(
    ("own", "taken", "style"),
    [
        ("call_1", {"call_2"}, "call_1"),
        (KIMI_ID, {KIMI_ID, "functions.get_weather:1"}, "functions.get_weather:2"),
        ("get-time:7", {"get-time:7"}, "get-time:8"),
        ("call_0", {"call_0"}, "call_[a-zA-Z0-9]{9}"),
        ("chatcmpl-tool-" + "0" * 32, {"chatcmpl-tool-" + "0" * 32}, "chatcmpl-tool-[a-zA-Z0-9]{26}"),
        ("abcDEF123", {"abcDEF123"}, "[a-zA-Z0-9]{9}"),
        ("", set(), "[a-zA-Z0-9]{9}"),
    ],
)
def test_a_fresh_id_has_the_style_of_the_old(own, taken, style):
    fresh = fresh_id(Call("f", "{}", own), taken)
    assert re.fullmatch(style, fresh)
    assert fresh not in taken


@both_ways
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_no_id_stands_twice_in_a_reprompt(api, stream):
    replies = [Says(replace(sent, id=KIMI_ID)) for sent in (BAD, call("get_weather", city="Oslo", days=9), GOOD)]
    played = Playbook(api, stream)(*replies)
    assert played.calls == [OSLO]
    assert played.requests[2].body.count(b"functions.get_weather:1") == 2


@both_ways
def test_an_id_that_the_apps_history_holds_is_not_used_again(stream):
    past = {"role": "assistant", "tool_calls": [entry(replace(GOOD, id=KIMI_ID))]}
    said = [ASKED, past, {"role": "tool", "tool_call_id": KIMI_ID, "content": "Rain."}]
    sibling = replace(call("get_weather", city="Rome", days=1), id="functions.get_weather:1")
    played = Playbook("chat", stream)(Says(replace(BAD, id=KIMI_ID), sibling), Says(GOOD), said=said)
    *earlier, turn, _, _ = played.requests[1].json["messages"]
    assert earlier == said
    assert [item["id"][-2:] for item in turn["tool_calls"]] == [":2", ":1"]


def signed(stream, sent, call_id):
    detail = {"type": "reasoning.encrypted", "data": f"of {call_id}", "id": call_id, "format": "google-gemini-v1"}
    calls = [entry(replace(sent, id=call_id)) | {"index": 0}]
    return chat_reply(stream, {"reasoning_details": [detail]}, {"tool_calls": calls})


@both_ways
@pytest.mark.parametrize("retry", [GOOD, call("get_time", zone="CET")], ids=["corrected", "another tool"])
def test_a_retrys_call_has_the_id_that_openrouters_signature_names(stream, retry):
    model = "google/gemini-3-pro"
    replies = signed(stream, BAD, "tool_a"), signed(stream, retry, "tool_b")
    played = Playbook("chat", stream)(*replies, tools=(WEATHER, CLOCK), request={"model": model})
    assert played.calls[0][0] == retry.name
    Chat().validate(played.requests[1].json)
    require_next_request(played, model)


@both_ways
def test_a_signature_follows_its_call_to_a_fresh_id(stream):
    replies = [signed(stream, sent, "tool_0") for sent in (BAD, call("get_weather", city="Oslo", days=9), GOOD)]
    played = Playbook("chat", stream)(*replies, request={"model": "google/gemini-3-pro"})
    assert played.calls == [OSLO]
    Chat().validate(played.requests[2].json)


@both_ways
def test_after_a_reply_with_no_call_the_app_gets_the_retrys_signature(stream):
    replies = chat_reply(stream, {"content": ""}, finish="MALFORMED_FUNCTION_CALL"), signed(stream, GOOD, "tool_b")
    played = Playbook("chat", stream)(*replies, request={"model": "google/gemini-3-pro"})
    assert [detail["data"] for detail in played.turn.wire["reasoning_details"]] == ["of tool_b"]
    require_next_request(played, "google/gemini-3-pro")


@both_ways
@pytest.mark.parametrize("model", ["google/gemini-3-pro", "gemini-3-pro", "qwen"])
def test_only_gemini_gets_a_signature_on_a_recovered_call(stream, model):
    played = Playbook("chat", stream)(Says(LEAK), request={"model": model})
    assert (b"skip_thought_signature_validator" in played.body) == ("gemini" in model)
    require_next_request(played, model)
    bad_leak = Says(LEAK.replace("3", '"soon"'))
    assert Playbook("chat", stream)(bad_leak, Says(GOOD), request={"model": model}).calls == [OSLO]


@both_ways
@pytest.mark.parametrize("first", [BAD, LEAK.replace("3", '"soon"')], ids=["native", "leaked"])
def test_plain_reasoning_goes_back_to_deepseek(stream, first):
    request = {"model": "deepseek-v4", "store": False}
    played = Playbook("responses", stream)(Says(first, thinking="Hm."), Says(GOOD), request=request)
    assert played.calls == [OSLO]


def test_plain_reasoning_stays_before_a_recovered_call_in_the_next_request():
    played = Playbook("responses")(Says(LEAK, thinking="Hm."), request={"model": "deepseek-v4", "store": False})
    following = ResponsesRequest(json.dumps({"input": json.loads(played.body)["output"]}).encode()).resumed({})
    assert [item["type"] for item in following.get("input")] == ["reasoning", "function_call"]


def thought(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


def words(text):
    return {"type": "text", "text": text}


@both_ways
def test_mistrals_parts_reach_the_reprompt_and_the_app(stream):
    parts = [thought("Let me see."), words("One moment.")]
    deltas = [[thought("Let me ")], [thought("see."), words("One ")], "moment."] if stream else [parts]
    first = chat_reply(stream, *({"content": said} for said in deltas), {"tool_calls": [entry(BAD) | {"index": 0}]})
    played = Playbook("chat", stream)(first, Says(GOOD))
    assert played.requests[1].json["messages"][1]["content"] == parts
    assert (played.turn.wire["content"], played.calls) == (parts, [OSLO])


@both_ways
def test_a_call_is_recovered_from_mistrals_parts_and_the_thinking_stays(stream):
    reply = chat_reply(stream, {"content": [thought("Hm."), words(LEAK)]}, finish="stop")
    played = Playbook("chat", stream)(reply)
    assert (played.turn.wire["content"], played.calls) == ([thought("Hm.")], [OSLO])


@both_ways
@pytest.mark.parametrize(
    ("flag", "fields", "reply"),
    [
        ({"prefix": True}, {}, "Sure, here."),
        ({"partial": True}, {}, " here."),
        ({}, {"continue_final_message": True}, " here."),
    ],
)
def test_a_prefill_becomes_the_start_of_the_models_turn(stream, flag, fields, reply):
    said = [ASKED, {"role": "assistant", "content": "Sure,"} | flag]
    played = Playbook("chat", stream)(Says(reply, BAD), Says(GOOD), said=said, request=fields)
    retry = played.requests[1].json
    assert [message["content"] for message in retry["messages"][:-1]] == ["Weather?", "Sure, here."]
    assert not retry.get("continue_final_message")


TOOL_SEARCH = [
    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "tool_search_tool_regex", "input": {"pattern": "weather"}},
    {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": {"tool_references": []}},
]


@both_ways
@pytest.mark.parametrize("blocks", [TOOL_SEARCH, [{"type": "compaction", "content": "So far."}]])
def test_anthropics_own_blocks_go_back_whole(stream, blocks):
    use = {"type": "tool_use", "id": "toolu_1", "name": BAD.name, "input": json.loads(BAD.arguments)}
    whole = messages_provider.message([*blocks, use], "tool_use")
    first = Sends(list(messages_provider.events_of(whole)) if stream else whole)
    played = Playbook("messages", stream)(first, Says(GOOD))
    assert played.calls == [OSLO]
    assert played.requests[1].json["messages"][1]["content"] == [*blocks, use]


def function_call(sent):
    return {"type": "function_call", "id": "fc_1", "call_id": "a", "name": sent.name, "arguments": sent.arguments}


@pytest.mark.parametrize(("execution", "attempts"), [("server", 2), ("client", 1)])
def test_only_a_tool_search_that_needs_no_answer_allows_a_reprompt(execution, attempts):
    search = {"type": "tool_search_call", "id": "ts_1", "execution": execution, "arguments": {}}
    replies = responses_reply(False, search, function_call(BAD)), responses_reply(False, function_call(GOOD))
    assert Playbook("responses")(*replies).attempts == attempts


def test_text_streams_after_xais_search():
    search = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "xs_call-1", "name": "x_user_search", "input": ""}
    message = {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "Found"}]}
    *unfinished, _ = responses_reply(True, search, message).body
    played = Playbook("responses", stream=True)(Sends(unfinished))
    assert [event["delta"] for event in events_in(played) if "delta" in event] == ["Found"]


def test_patch_and_shell_calls_stream_with_their_deltas():
    patch = {"type": "apply_patch_call", "id": "ap_1", "call_id": "b", "operation": {"path": "a", "diff": "+x\n"}}
    shell = {"type": "shell_call", "id": "sh_1", "call_id": "c", "action": {"commands": ["ls", "pwd"]}}
    events = events_in(Playbook("responses", stream=True)(responses_reply(True, function_call(SLOPPY), patch, shell)))
    assert [(event["type"], event["delta"]) for event in events if "delta" in event][1:] == [
        ("response.apply_patch_call_operation_diff.delta", "+x\n"),
        ("response.shell_call_command.delta", "ls"),
        ("response.shell_call_command.delta", "pwd"),
    ]
    assert events[-1]["response"]["output"][1:] == [patch, shell]
