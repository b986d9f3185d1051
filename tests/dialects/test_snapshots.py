"""Streams whose pieces are not simply to be joined."""

import json

import pytest

from tests.support import messages_provider, responses_provider
from tests.support.chat_provider import DONE, chunk
from tests.support.playbook import Playbook
from tests.support.results import exhausted, result_of
from tests.support.script import Sends
from tests.support.tools import GOOD, OSLO, tool

ANY = tool("f")
every_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


def chat_stream(*entries):
    return Sends([*(chunk({"tool_calls": [entry]}) for entry in entries), chunk({}, "tool_calls"), DONE])


def named(name, arguments, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def streamed(api, name, pieces):
    if api == "chat":
        return chat_stream(named(name, "", index=0, id="a"), *(named("", piece, index=0) for piece in pieces))
    if api == "messages":
        whole = messages_provider.message([{"type": "tool_use", "id": "a", "name": name, "input": {}}], "tool_use")
        events = list(messages_provider.events_of(whole))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        inner = [{"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas]
        return Sends([*events[:2], *inner, *events[-3:]])
    item = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": name, "arguments": "".join(pieces)}
    events = list(responses_provider.events_of(responses_provider.response([item])))
    inner = [{"type": "response.function_call_arguments.delta", "output_index": 0, "delta": piece} for piece in pieces]
    return Sends([*events[:2], *inner, *events[-3:]])


@every_api
@pytest.mark.parametrize("step", [1, 4, 12])
def test_growing_snapshots_are_the_last_one(api, step):
    pieces = [*(GOOD.arguments[:end] for end in range(step, len(GOOD.arguments), step)), GOOD.arguments]
    played = Playbook(api, stream=True)(streamed(api, GOOD.name, pieces))
    assert (played.calls, played.attempts) == ([OSLO], 1)


@every_api
def test_pieces_that_only_look_like_snapshots_are_joined(api):
    played = Playbook(api, stream=True)(streamed(api, "f", ['{"a":', '{"a":1}', "}"]), tools=[ANY])
    assert played.calls == [("f", {"a": {"a": 1}})]


@every_api
@pytest.mark.parametrize("pieces", [['{"a":', '{"a":1}'], ['{"a', '{"a": "b'], ['{"a', '{"a": "b', '{"c": 1}']])
def test_snapshots_with_another_reading_or_no_end_are_no_call(api, pieces):
    played = Playbook(api, stream=True)(streamed(api, "f", pieces), tools=[ANY], max_retries=0)
    assert result_of(played) == exhausted(attempts=1)


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_snapshots_may_each_have_the_name(index):
    reply = chat_stream(*(named(GOOD.name, GOOD.arguments[:end], **index) for end in (4, 12, None)))
    assert Playbook(stream=True)(reply).calls == [OSLO]


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ([{"a": 1}, {"a": 2}, {"a": 3}], [{"a": 1}, {"a": 2}, {"a": 3}]),
        ([{"a": 1}, {"a": 1}], [{"a": 1}]),
        ([{}, {"a": 1}], [{"a": 1}]),
    ],
)
def test_whole_calls_that_share_an_index_and_have_no_id(sent, meant):
    reply = chat_stream(*(named("f", json.dumps(arguments), index=0) for arguments in sent))
    assert Playbook(stream=True)(reply, tools=[ANY]).calls == [("f", arguments) for arguments in meant]
