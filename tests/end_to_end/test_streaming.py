"""Text streams as it arrives. Only calls wait."""

import json
import threading

import pytest

from tests.support.script import Says
from tests.support.server import eventually
from tests.support.tools import BAD, GOOD, OSLO, WEATHER


def request_for(api):
    history = {"input" if api.api == "responses" else "messages": [{"role": "user", "content": "Hello"}]}
    return {"model": "m", "stream": True, "tools": [api.offer(WEATHER)], **history}


@pytest.mark.parametrize(
    "text", ["Let me look.", "[1] is the source.", "```python\nprint(1)\n", '{"a": 1} is JSON.', "<think>Let me see."]
)
def test_text_arrives_while_the_model_is_still_writing(api, app, provider, text):
    gate, got = threading.Event(), []
    provider.play(Says(text, GOOD, gate=gate))
    client = api(app.url, stream=True)

    def open_the_gate_after_all_text(piece):
        got.append(piece)
        if "".join(got) == text:
            gate.set()

    client.on_text = open_the_gate_after_all_text
    assert client.ask().calls == [OSLO]


def test_a_held_call_keeps_the_stream_alive_with_real_events(api, app, provider):
    provider.play(Says(GOOD, pause=600))
    with app.server.http.stream("POST", f"{app.url}/v1/{api.path}", json=request_for(api)) as response:
        events = (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
        next(events)
        waiting = next(events)
    assert waiting.get("type") in ("ping", "response.in_progress") or waiting["choices"][0]["delta"] == {}


@pytest.mark.parametrize(
    "script", [[Says(GOOD, pause=600)], [Says(BAD), Says(GOOD, pause=600)]], ids=["first", "retry"]
)
def test_the_upstream_request_ends_when_the_client_leaves(api, app, provider, script):
    provider.play(*script)
    with app.server.http.stream("POST", f"{app.url}/v1/{api.path}", json=request_for(api)):
        eventually(lambda: len(provider.requests) == len(script))
        assert app.metric("toolmend_open_streams", api=api.api) == 1
    assert provider.abandoned.wait(30)
    eventually(lambda: app.metric("toolmend_open_streams") == 0)
