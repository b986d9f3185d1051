"""Faults of the kinds in public bug reports, each with its right result. The cases are model-labelled."""

import json
from pathlib import Path

import pytest

from tests.support.script import Call, Says, call
from tests.support.sdks import Chat, Messages

FILES = sorted(Path(__file__).parent.glob("reported*.jsonl"))
CASES = [json.loads(line) for file in FILES for line in file.read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_fault(app, provider, stream, case):
    reply = case["reply"]
    calls = [Call(item["name"], item["arguments"]) for item in reply["tool_calls"]]
    first = Says(reply["content"], *calls, cut=reply["finish_reason"] == "length")
    meant = [call(item["name"], **item["arguments"]) for item in case.get("calls", ())]
    provider.play(first, Says(*meant) if case.get("stands_by") else Says("I need more."))
    app.configure(max_retries=1)
    seen = Chat(app.url, stream).ask(*case["tools"])
    assert len(provider.requests) == 1 + (case["expect"] == "reprompt" or "stands_by" in case), case["why"]
    if case["expect"] == "untouched":
        assert [raw[1:] for raw in seen.raw] == [(sent.name, sent.arguments) for sent in calls]
        assert (seen.text, seen.report) == (reply["content"] or "", None)
    else:
        assert seen.calls == [(item["name"], item["arguments"]) for item in case.get("calls", ())]
        assert seen.text.strip() == (case.get("content", seen.text) or "").strip()


def test_the_spacing_of_a_whole_messages_reply_does_not_reach_a_file(app, provider):
    (case,) = [case for case in CASES if case["id"] == "object-for-file-text"]
    provider.play(Says(Call("write_file", '{"path": "a.json", "content": { "rates": [1, 2], "note": "a b" }}')))
    seen = Messages(app.url, False).ask(*case["tools"])
    assert seen.calls == [("write_file", {"path": "a.json", "content": '{"rates":[1,2],"note":"a b"}'})]
