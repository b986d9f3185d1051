"""A held key serves no stranger and is shown to nobody. What is open to all holds nothing that a model wrote."""

import gzip
import re

import pytest
from aiohttp import web

from tests.support.deployment import bearer, save
from tests.support.provider import open_stream
from tests.support.script import Says, Sends, call, fails
from tests.support.server import Server
from tests.support.tools import chat_request, tool

HELD, IN_URL, CLIENT = "sk-held-0123456789", "sk-in-url-0123456789", bearer("client-key")


@pytest.fixture(scope="module")
def team(running_provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    apps = {
        "local": {"upstream_key": HELD},
        "shop": {"upstream_key": HELD, "client_keys": ["client-key"]},
        "query": {"upstream": f"{running_provider.url}?key={IN_URL}"},
    }
    config = save(folder / "config.yaml", {"upstream": running_provider.url, "apps": apps})
    server = Server(folder, running_provider.url, "--config", config)
    yield server
    server.stop()


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://page.example"},
        {"origin": "null"},
        {"host": "page.example"},
        {"sec-fetch-site": "cross-site"},
    ],
    ids=str,
)
def test_a_web_page_does_not_get_the_use_of_the_key(team, provider, headers):
    assert (team.http.get("/apps/local/v1/models", headers=headers).status_code, provider.requests) == (403, [])
    provider.play(Sends({}), Sends({}))
    assert team.http.get("/apps/local/v1/models").status_code == 200
    assert team.http.get("/apps/shop/v1/models", headers=headers | CLIENT).status_code == 200


@pytest.mark.parametrize("path", ["organization/admin_api_keys", "organizations/api_keys", "key/generate"])
def test_a_client_key_does_not_manage_the_account(team, provider, path):
    response = team.http.post(f"/apps/shop/v1/{path}", headers=CLIENT, json={})
    assert (response.json()["error"]["code"], provider.requests) == ("route_not_allowed", [])


def quoting(key):
    async def in_two_pieces(request):
        response = await open_stream(request)
        event = f'data: {{"error": {{"message": "Bad key {key}"}}}}\n\n'.encode()
        await response.write(event[:40])
        await response.write(event[40:])
        return response

    async def compressed(request):
        return web.Response(
            status=401, body=gzip.compress(f"Bad key {key}".encode()), headers={"content-encoding": "gzip"}
        )

    return [fails(401, f"Bad key {key}"), Sends({}, 401, {"x-why": f"Bad key {key}"}), in_two_pieces, compressed]


@pytest.mark.parametrize("path", ["chat/completions", "embeddings"])
@pytest.mark.parametrize(("app", "key"), [("shop", HELD), ("query", IN_URL)])
def test_a_key_that_upstream_quotes_is_not_relayed(team, provider, app, key, path):
    for reply in quoting(key):
        provider.play(reply)
        response = team.http.post(f"/apps/{app}/v1/{path}", headers=CLIENT, json=chat_request(stream=True))
        seen = f"{response.headers} {response.text}"
        assert ("Bad key ***" in seen, key in seen, key in team.log) == (True, False, False)


def test_a_key_in_an_upstreams_address_is_not_shown_and_not_lost(team, provider):
    team.http.put("/admin/apps/stored", json={"upstream": f"{provider.url}?key={IN_URL}"}).raise_for_status()
    assert IN_URL not in team.http.get("/admin/apps").text
    team.http.put("/admin/apps/stored", json=team.http.get("/admin/apps/stored").json()).raise_for_status()
    provider.play(Sends({}))
    team.http.get("/apps/stored/v1/models")
    assert provider.requests[0].path.endswith(IN_URL)


def test_metrics_are_not_for_a_foreign_host(team):
    assert team.http.get("/metrics", headers={"host": "page.example"}).status_code == 403


def test_no_label_holds_what_a_model_wrote(app, provider):
    notes = tool("note", closed=True, tags={"type": "object", "additionalProperties": {"type": "integer"}})
    app.configure(max_retries=0)
    for made in (call("note", JaneDoe=1), call("note", tags={"JaneDoe": "x"}), call("JaneDoe")):
        provider.play(Says(made))
        app.post("chat/completions", json=chat_request(notes))
    assert app.metric("toolmend_violations_total") == 3
    assert "JaneDoe" not in app.server.http.get("/metrics").text


def test_the_reference_loads_nothing(server):
    page = server.http.get("/docs").text
    assert ("/admin/tools/{name}" in page, re.findall(r"<script|<link|src=", page)) == (True, [])


def test_a_value_in_the_query_that_is_no_key_stays_in_a_call(app, chat, provider):
    app.configure(upstream=f"{provider.url}?project=acme-refunds-eu")
    provider.play(Says(call("note", text="acme-refunds-eu")))
    assert chat.ask(tool("note", text="string")).calls == [("note", {"text": "acme-refunds-eu"})]
