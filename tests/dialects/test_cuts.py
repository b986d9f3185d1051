"""The network can cut a stream inside a marker, a line end or a character."""

import asyncio

import pytest

from proxy.dialects.known import DIALECTS
from tests.support.provider import Received, open_stream
from tests.support.script import Says, call
from tests.support.tools import WEATHER

TEXT = "<think>让我看看。\u2028\n</think>"
REPLIES = {
    "native": Says(TEXT, call("get_weather", city="成都", days="3")),
    "leaked": Says(TEXT, '<tool_call>{"name": "get_weather", "arguments": {"city": "成都", "days": "3"}}</tool_call>'),
}


def wire_of(provider, api, says, line_end):
    asked = Received("POST", f"/{api.path}", {}, b"")
    events = [
        event for event in provider.dialects[asked.api].events(says, {"input": []}) if isinstance(event, dict | bytes)
    ]
    return b"".join(map(asked.framing[1], events)).replace(b"\n", line_end)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", pytest.param(b"\r", marks=pytest.mark.not_in("ollama"))])
def test_the_events_are_the_same_wherever_the_bytes_are_cut(provider, api, line_end):
    request = next(dialect for dialect in DIALECTS if dialect.name == api.api).read_request(b"{}", "?alt=sse")

    def events_from(*chunks):
        splitter = request.new_stream(None).splitter
        return [event for chunk in chunks for event in splitter.feed(chunk)] + splitter.end()

    wire = wire_of(provider, api, REPLIES["native"], line_end)
    expected = events_from(wire.replace(line_end, b"\n"))
    assert len(expected) == wire.count(b'"done"' if api.api == "ollama" else b"data: ")
    for cut in range(len(wire)):
        assert events_from(wire[:cut], wire[cut:]) == expected, f"cut at byte {cut}"


@pytest.mark.parametrize("reply", REPLIES)
@pytest.mark.parametrize("size", [1, 61, 10**6])
def test_the_app_gets_the_same_however_the_stream_arrives(app, provider, api, reply, size):
    wire = wire_of(provider, api, REPLIES[reply], b"\r\n")

    async def in_pieces(request):
        response = await open_stream(request, {"content-type": provider.requests[-1].framing[0]})
        for start in range(0, len(wire), size):
            await response.write(wire[start : start + size])
            await asyncio.sleep(0)
        return response

    provider.play(in_pieces)
    seen = api(app.url, stream=True).ask(WEATHER)
    assert (seen.text, seen.calls) == (TEXT, [("get_weather", {"city": "成都", "days": 3})])
