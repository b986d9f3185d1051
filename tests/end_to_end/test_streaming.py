"""Text streams as it arrives. Only calls wait."""

import threading

import pytest

from tests.support.script import Says
from tests.support.sdks import first_keep_alive, says_nothing
from tests.support.server import eventually
from tests.support.tools import BAD, GOOD, OSLO, WEATHER


@pytest.mark.every_form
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
    assert says_nothing(first_keep_alive(app, api, tools=[api.offer(WEATHER)]))


@pytest.mark.parametrize(
    "script", [[Says(GOOD, pause=600)], [Says(BAD), Says(GOOD, pause=600)]], ids=["first", "retry"]
)
def test_the_upstream_request_ends_when_the_client_leaves(api, app, provider, script):
    provider.play(*script)
    path, body = api.streamed_request(tools=[api.offer(WEATHER)])
    with app.server.http.stream("POST", app.url + path, json=body):
        eventually(lambda: len(provider.requests) == len(script))
        assert app.metric("toolmend_open_streams", api=api.api) == 1
    assert provider.abandoned.wait(30)
    eventually(lambda: app.metric("toolmend_open_streams") == 0)
