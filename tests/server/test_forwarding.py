"""What toolmend has no reason to change passes as it is, both ways."""

import gzip
import http.client
import json

import openai
import pytest
from aiohttp import web

from proxy.http.encodings import zstd
from tests.support.chat_provider import completion, entry
from tests.support.provider import open_stream
from tests.support.script import Says, Sends
from tests.support.tools import BAD, GOOD, SLOPPY, chat_request

JSON = {"content-type": "application/json"}


def arguments_in(response):
    return response.json()["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]


@pytest.mark.parametrize(
    "body",
    [b"not json", b"[1]", b'{"model":  "m", "messages": []}', json.dumps(chat_request(seed=1.10), indent=3).encode()],
    ids=["not JSON", "no object", "no tools", "tools"],
)
def test_the_bytes_pass_both_ways(app, provider, body):
    reply = json.dumps(completion({"tool_calls": [entry(GOOD)]}), indent=3).encode()
    provider.play(Sends(reply, headers=JSON))
    response = app.post("chat/completions", content=body)
    assert (provider.requests[0].body, response.content) == (body, reply)
    assert response.headers["x-toolmend-id"]


def test_a_lone_surrogate_or_nan_in_the_request_does_not_switch_checking_off(app, provider):
    provider.play(Says(BAD), Says(GOOD))
    body = json.dumps(chat_request(user="\ud83d", top_p=float("nan"))).encode()
    assert arguments_in(app.post("chat/completions", content=body)) == GOOD.arguments
    assert all(b"\\ud83d" in request.body and b"NaN" in request.body for request in provider.requests)


def test_end_to_end_headers_pass_and_hop_by_hop_ones_do_not(app, provider):
    limits = {"retry-after": "7", "x-ratelimit-remaining-requests": "0", "x-request-id": "req_2", "keep-alive": "t=1"}
    provider.play(Says(BAD), Sends(error := b'{"error":  {"message": "slow"}}', 429, JSON | limits))
    sent = {"authorization": "Bearer sk-1", "x-trace": "t", "connection": "x-hop", "x-hop": "1"}
    response = app.post("chat/completions", json=chat_request(), headers=sent)
    assert (response.status_code, response.content) == (429, error)
    assert {name: response.headers.get(name) for name in limits} == limits | {"keep-alive": None}
    for request in provider.requests:
        assert [request.headers.get(name) for name in ("authorization", "x-trace", "x-hop")] == [
            "Bearer sk-1",
            "t",
            None,
        ]


def test_no_cookie_or_key_passes_between_callers_or_reaches_the_log(app, provider):
    app.configure(upstream=provider.url.replace("127.0.0.1", "localhost"))
    provider.play(Sends({}, headers={"set-cookie": "session=secret-1"}), Says(BAD), Says(GOOD))
    first = app.server.http.get(f"{app.url}/v1/models?key=secret-2", headers={"authorization": "Bearer secret-3"})
    app.server.http.cookies.clear()
    app.post("chat/completions", json=chat_request(user="secret-4"))
    assert first.headers["set-cookie"] == "session=secret-1"
    assert "secret" not in json.dumps(provider.requests[1].headers)
    assert "secret" not in app.server.log


def test_a_redirect_is_not_followed(app, provider):
    provider.play(Sends(b"", 307, {"location": f"{provider.url}/elsewhere"}))
    assert (app.post("chat/completions", json=chat_request()).status_code, len(provider.requests)) == (307, 1)


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_other_routes_are_forwarded_with_their_query(app, provider, method):
    provider.play(Sends(b"\x00\xff", 202))
    response = app.server.http.request(method, f"{app.url}/v1/files/a%20b?after=x%2By&limit=2")
    assert (response.status_code, response.content) == (202, b"\x00\xff")
    assert (provider.requests[0].method, provider.requests[0].path) == (method, "/v1/files/a%20b?after=x%2By&limit=2")


def test_an_upload_may_be_larger_than_a_model_request(app, provider):
    provider.play(Sends({"id": "file-1"}))
    assert app.post("files", content=(b"x" * 2**20 for _ in range(70))).json() == {"id": "file-1"}
    assert len(provider.requests[0].body) == 70 * 2**20


def test_a_download_streams(app, provider):
    async def endless(request):
        response = await open_stream(request, {"content-type": "audio/mpeg"})
        while True:
            await response.write(b"x" * 2**16)

    provider.play(endless)
    with app.server.http.stream("GET", f"{app.url}/v1/files/1/content") as response:
        assert next(response.iter_raw()).startswith(b"x")
    assert provider.abandoned.wait(30)


def test_a_websocket_upgrade_gets_426(app):
    headers = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    assert app.server.http.get(f"{app.url}/v1/responses", headers=headers).status_code == 426


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_checked(app, provider, encoding, compress):
    provider.play(Says(BAD), Says(GOOD))
    body = compress(json.dumps(chat_request()).encode())
    assert (
        arguments_in(app.post("chat/completions", content=body, headers={"content-encoding": encoding}))
        == GOOD.arguments
    )
    assert [request.headers.get("content-encoding") for request in provider.requests] == [encoding, None]
    assert app.post("chat/completions", content=body[:-9], headers={"content-encoding": encoding}).status_code == 400


def test_a_compressed_reply_is_checked(app, provider):
    body = gzip.compress(json.dumps(completion({"tool_calls": [entry(SLOPPY)]})).encode())
    provider.play(Sends(body, headers=JSON | {"content-encoding": "gzip"}))
    assert arguments_in(app.post("chat/completions", json=chat_request())) == GOOD.arguments


def test_azures_paths_and_key(app, provider):
    app.configure(upstream=provider.url.removesuffix("/v1"), retry_model="large", max_retries=1)
    provider.play(Says(BAD), Says(GOOD), Says("Hello."))
    azure = openai.AzureOpenAI(azure_endpoint=app.url, api_key="azure-key", api_version="2025-04-01")
    assert azure.chat.completions.create(**chat_request()).model_extra["toolmend"]["outcome"] == "reprompted"
    azure.responses.create(model="m", input="Hello")
    assert [request.path.removesuffix("?api-version=2025-04-01") for request in provider.requests] == [
        "/openai/deployments/m/chat/completions",
        "/openai/deployments/large/chat/completions",
        "/openai/responses",
    ]
    assert {request.headers["api-key"] for request in provider.requests} == {"azure-key"}


def raw_request(server, method, path, body=None):
    """httpx would tidy the path."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    try:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize(
    "path", ["../admin", "%2e%2e/admin", "%252e%252e/admin", "a/..%2f..%2fb", "..\\b", "..;/b", "%00"]
)
def test_no_path_leaves_the_upstreams_prefix(server, provider, path):
    assert (raw_request(server, "GET", f"/v1/{path}")[0], provider.requests) == (400, [])


@pytest.mark.parametrize("path", ["chat/completions/", "/chat//completions", "chat%2Fcompletions", "Chat/Completions"])
def test_no_spelling_of_a_path_escapes_the_check(server, provider, path):
    provider.play(Sends(completion({"tool_calls": [entry(SLOPPY)]})))
    assert b"quoted-number" in raw_request(server, "POST", f"/v1/{path}", json.dumps(chat_request()))[1]


def test_an_outgoing_proxy_is_honoured(start, provider):
    async def as_proxy(request):
        return web.json_response({"asked": request.headers["host"], "as": request.headers["proxy-authorization"]})

    provider.play(as_proxy)
    address = provider.url.removesuffix("/v1").replace("//", "//ann:p%40ss@")
    own = start(upstream="http://127.0.0.1:9/v1", HTTP_PROXY=address)
    assert own.http.get("/v1/models").json() == {"asked": "127.0.0.1:9", "as": "Basic YW5uOnBAc3M="}
