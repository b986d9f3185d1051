"""An upstream that fails gives a clear error, never half a call, and the next request works."""

import asyncio
import socket
import struct
import textwrap

import pytest

from tests.support.provider import open_stream
from tests.support.script import END_OF_TEXT, INSIDE_CALL, Says, Sends, sse
from tests.support.sdks import ERRORS, Chat, status_of
from tests.support.server import free_port
from tests.support.tools import BAD, GOOD, OSLO, chat_request


async def reset(request):
    connection = request.transport.get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.transport.abort()
    await asyncio.sleep(600)


async def stall(request):
    await asyncio.sleep(600)


async def garbage(request):
    request.transport.write(b"\x00\x01 this is not HTTP\r\n\r\n")
    await asyncio.sleep(600)


PAGE = Sends(b"<html>Log in</html>", headers={"content-type": "text/html"})


@pytest.mark.parametrize("script", [[], [Says(BAD)]], ids=["first attempt", "retry"])
@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (reset, 502, "closed the connection"),
        (stall, 504, "silent for 1 s"),
        (garbage, 502, "not HTTP"),
        (PAGE, 502, "HTML"),
    ],
    ids=["reset", "stall", "garbage", "HTML page"],
)
def test_a_fault_is_named_and_not_sent_twice(app, provider, stream, script, fault, status, message):
    app.configure(upstream_timeout=1 if fault is stall else 600)
    provider.play(*script, fault, Says(GOOD))
    with pytest.raises(ERRORS, match=message):
        Chat(app.url, stream).ask()
    assert len(provider.requests) == len(script) + 1
    assert app.metric("toolmend_requests_total", status=str(status)) == 1
    assert Chat(app.url, stream).ask().calls == [OSLO]


def test_an_upstream_that_is_down_is_a_502(client, app, provider):
    app.configure(upstream=f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(ERRORS, match="can't be reached") as raised:
        client.ask()
    assert status_of(raised.value) == 502
    app.configure()
    provider.play(Says(GOOD))
    assert client.ask().calls == [OSLO]


def test_an_html_error_page_passes_with_its_status(app, provider):
    provider.play(Sends(PAGE.body, 503, PAGE.headers))
    response = app.post("chat/completions", json=chat_request())
    assert (response.status_code, response.content) == (503, PAGE.body)


@pytest.mark.parametrize("ending", ["reset", "clean end", "stall", "not JSON"])
def test_a_stream_that_dies_gives_an_error_and_no_half_call(api, app, provider, ending):
    async def dying(request):
        response = await open_stream(request)
        events = list(provider.dialects[api.path.rpartition("/")[2]].events(Says("Let me look.", GOOD), {"input": []}))
        for event in events[: events.index(INSIDE_CALL) + 7]:
            if event not in (END_OF_TEXT, INSIDE_CALL):
                await response.write(sse(event))
        await asyncio.sleep(0.1)
        if ending == "not JSON":
            await response.write(b"data: {oops\n\n")
        return response if ending == "clean end" else await (reset if ending == "reset" else stall)(request)

    app.configure(upstream_timeout=1 if ending == "stall" else 600)
    provider.play(dying, dying)
    client = api(app.url, stream=True)
    with pytest.raises(ERRORS, match="upstream: "):
        client.ask()
    body = app.post(api.path, content=provider.requests[0].body).text
    assert "get_weather" not in body


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_stale_pooled_connection_is_an_error_and_never_a_second_request(app, provider, method):
    provider.play(Sends({}), reset, Sends({}))
    statuses = [app.server.http.request(method, f"{app.url}/v1/batches").status_code for _ in range(3)]
    assert (statuses, len(provider.requests)) == ([200, 502, 200], 3)


def test_a_pooled_connection_that_was_closed_is_not_used(app, provider):
    async def answer_and_close(request):
        request.transport.write(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}")
        request.transport.close()
        await asyncio.sleep(600)

    provider.play(answer_and_close, Sends({}))
    assert app.post("batches").status_code == 200
    assert provider.abandoned.wait(30)
    assert app.post("batches").status_code == 200


def test_a_bug_in_the_check_is_a_500_and_never_an_unchecked_call(start, provider, tmp_path):
    bug = """
        import proxy.core.check.arguments

        def broken(arguments, *rest):
            raise KeyError(arguments)

        proxy.core.check.arguments.check = broken
    """
    (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(bug))
    own = start(PYTHONPATH=str(tmp_path))
    provider.play(Says(BAD), Says(BAD))
    whole, streamed = (own.http.post("/v1/chat/completions", json=chat_request(stream=s)) for s in (False, True))
    assert (whole.status_code, whole.json()["error"]["code"]) == (500, "internal_error")
    assert "internal_error" in streamed.text
    assert "soon" not in whole.text + streamed.text + own.log
    assert own.log_lines(level="error", id=whole.headers["x-toolmend-id"], error="KeyError")
