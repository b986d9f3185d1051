"""What a request says of the conversation so far."""

import pytest

from proxy.core.model.history import Message, PastCall
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from tests.support.requests import request


def chat(turns):
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": [text("Hi")]}]
    for calls, results in turns:
        entries = [{"id": id, "function": {"name": name, "arguments": '{"n":1}'}} for id, name in calls]
        messages.append({"role": "assistant", "content": None, "tool_calls": entries})
        messages += [{"role": "tool", "tool_call_id": id, "content": result} for id, result in results]
    return request(ChatRequest, messages=messages)


def responses(turns):
    items = [{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]
    for calls, results in turns:
        items += [{"type": "function_call", "call_id": id, "name": name, "arguments": '{"n":1}'} for id, name in calls]
        items += [{"type": "function_call_output", "call_id": id, "output": result} for id, result in results]
    return request(ResponsesRequest, instructions="Be brief.", input=items)


def messages(turns):
    said = [{"role": "user", "content": "Hi"}]
    for calls, results in turns:
        uses = [{"type": "tool_use", "id": id, "name": name, "input": {"n": 1}} for id, name in calls]
        answers = [{"type": "tool_result", "tool_use_id": id, "content": [text(result)]} for id, result in results]
        said += [{"role": "assistant", "content": uses}, {"role": "user", "content": answers}]
    return request(MessagesRequest, system=[text("Be brief.")], messages=said)


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize("build", [chat, responses, messages])
def test_results_find_their_calls_even_where_ids_repeat(build):
    history = build(
        [
            ([("0", "lost"), ("1", "a")], [("1", "A")]),
            ([("0", "b"), ("1", "c")], [("1", "C"), ("0", "B")]),
            ([("0", "d"), ("0", "e")], [("0", "D"), ("0", "E")]),
        ]
    ).read_history()
    assert history.calls[0] == PastCall("0", "lost", '{"n":1}', None)
    assert [(call.name, call.result) for call in history.calls[1:]] == list(zip("abcde", "ABCDE", strict=True))
    results = [Message("tool", result, answers="_ABCDE".index(result)) for result in "ACBDE"]
    assert list(history.messages) == [Message("system", "Be brief."), Message("user", "Hi"), *results]


def test_a_legacy_call_has_its_result():
    said = [
        {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
        {"role": "function", "name": "f", "content": "done"},
    ]
    assert request(ChatRequest, messages=said).read_history().calls == (PastCall("", "f", "{}", "done"),)


def test_a_page_that_the_provider_fetched_is_a_tools_result():
    page = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "The page."}}
    block = {"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": page}}
    history = request(MessagesRequest, messages=[{"role": "assistant", "content": [block]}]).read_history()
    assert history.messages == (Message("tool", "The page."),)


@pytest.mark.parametrize("dialect", [ChatRequest, ResponsesRequest, MessagesRequest])
@pytest.mark.parametrize("junk", [None, 3, {}, [[]], [None, {"type": [], "role": {}, "content": 1}]])
def test_a_malformed_history_is_passed_over(dialect, junk):
    said = [junk, {"role": "assistant", "content": junk, "tool_calls": junk}, {"role": "user", "content": "Hi"}]
    history = request(dialect, messages=said, input=said, system=junk, instructions=junk).read_history()
    assert (history.messages, history.calls) == ((Message("user", "Hi"),), ())
