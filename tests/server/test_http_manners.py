"""Unusual but proper HTTP passes as it is, and toolmend adds what a gateway must."""

import gzip
import json
from email.utils import parsedate_to_datetime

import pytest
from aiohttp import web

from tests.support.playbook import Playbook
from tests.support.script import END_OF_TEXT, INSIDE_CALL, Says, Sends, sse
from tests.support.tools import GOOD, OSLO, SLOPPY, chat_request


def wire(provider, says, *, stream=False, dialect="completions"):
    speaker, request = provider.dialects[dialect], chat_request(stream=stream, input=[])
    if not stream:
        return json.dumps(speaker.whole(says, request)).encode()
    return [sse(event) for event in speaker.events(says, request) if event not in (END_OF_TEXT, INSIDE_CALL)]


@pytest.mark.parametrize("encoding", ["x-gzip", "X-GZIP", "identity, gzip"])
def test_gzip_is_read_under_any_of_its_names(app, provider, encoding):
    headers = {"content-encoding": encoding, "content-type": "application/json"}
    provider.play(Sends(gzip.compress(wire(provider, Says(SLOPPY))), headers=headers))
    assert app.post("chat/completions", json=chat_request()).json()["toolmend"]["outcome"] == "repaired"


@pytest.mark.parametrize("said", [GOOD, SLOPPY], ids=["valid", "repaired"])
def test_a_201_is_checked_and_stays_a_201(app, provider, stream, said):
    body = b"".join(wire(provider, Says(said), stream=True)) if stream else wire(provider, Says(said))
    provider.play(Sends(body, 201, {"content-type": "text/event-stream" if stream else "application/json"}))
    response = app.post("chat/completions", json=chat_request(stream=stream))
    assert (response.status_code, "quoted-number" in response.text) == (201, said is SLOPPY)


@pytest.mark.parametrize("status", [202, 204])
def test_a_success_with_no_body_passes(app, provider, status):
    provider.play(Sends(b"", status))
    assert app.post("chat/completions", json=chat_request()).status_code == status


@pytest.mark.parametrize("beat", [b"event: ping\ndata: ping\n\n", b"event: keep-alive\ndata: 1767225600\n\n"])
@pytest.mark.not_in("ollama")
def test_a_heartbeat_passes_wherever_it_comes(provider, api, beat):
    events = wire(
        provider, Says("Looking.", SLOPPY), stream=True, dialect={"chat": "completions"}.get(api.api, api.api)
    )
    played = Playbook(api.api, stream=True)(Sends([piece for event in events for piece in (beat, event)]))
    assert (played.calls, played.body.count(beat)) == ([OSLO], len(events))


@pytest.mark.parametrize("event", [b'event: ping\ndata:  {"choices": [,]}\n\n', b"event: error\ndata: down\n\n"])
def test_what_may_be_more_than_a_heartbeat_does_not_pass(provider, event):
    played = Playbook(stream=True)(Sends([event, *wire(provider, Says(GOOD), stream=True)]))
    assert (played.error.code, event in played.body) == ("upstream_bad_reply", False)


@pytest.mark.parametrize("path", ["chat/completions", "embeddings"])
def test_via_grows_both_ways_and_upstreams_date_stays(app, provider, path):
    then = "Thu, 01 Jan 2026 00:00:00 GMT"

    async def reply(request):
        return web.Response(body=wire(provider, Says(GOOD)), headers={"via": "1.1 cdn", "date": then})

    provider.play(reply)
    response = app.post(path, json=chat_request(), headers={"via": "1.0 lb"})
    assert provider.requests[0].headers["via"] == "1.0 lb, 1.1 toolmend"
    assert (response.headers["via"], response.headers["date"]) == ("1.1 cdn, 1.1 toolmend", then)


@pytest.mark.parametrize("path", ["/apps/nobody/v1/models", "/healthz", "/admin/tools"])
def test_toolmends_own_responses_are_dated(server, path):
    (date,) = server.http.get(path).headers.get_list("date")
    assert parsedate_to_datetime(date).tzinfo
