"""Client keys, held keys, and the tokens of apps."""

import json

import anthropic
import openai
import pytest

from proxy.server.admission import admit
from tests.support.deployment import bearer, save
from tests.support.script import Says, Sends, call
from tests.support.server import Server, eventually
from tests.support.tools import BAD, CLOCK, GOOD, WEATHER, chat_request, tool
from tool_registry.apps import Keys

SECRETS = {name: f"secret-{name.lower()}" for name in ("ROOT", "SHOP_CI", "BANK_CI", "BOTH", "CLIENT", "NEXT", "HELD")}
ROOT, SHOP_CI, BANK_CI, BOTH = (bearer(SECRETS[name]) for name in ("ROOT", "SHOP_CI", "BANK_CI", "BOTH"))
CLIENT, HELD = SECRETS["CLIENT"], SECRETS["HELD"]
SAID = [{"role": "user", "content": "Please help."}]


@pytest.fixture(scope="module")
def team(running_provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    shop = {
        "admin_tokens": {"ci": "${SHOP_CI}", "audit": "${BOTH}"},
        "client_keys": ["${NEXT}", "${CLIENT}"],
        "upstream_key": "${HELD}",
        "tools": [CLOCK],
    }
    apps = {
        "shop": shop,
        "bank": {"admin_tokens": {"deploy": "${BANK_CI}", "audit": "${BOTH}"}, "journal": "values"},
        "listed": {"client_keys": "${CLIENT}"},
        "local": {"upstream_key": "${HELD}"},
    }
    config = save(folder / "config.yaml", {"upstream": running_provider.url, "admin_token": "${ROOT}", "apps": apps})
    server = Server(folder, running_provider.url, "--config", config, **SECRETS)
    server.folder = folder
    yield server
    server.stop()


def admin_routes(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods if "/admin" in path]


def keys_in(request):
    names = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
    return {name: request.headers[name] for name in names if name in request.headers}


def test_each_sdk_gets_in_with_a_client_key_and_upstream_sees_the_held_one(team, provider):
    url = f"{team.url}/apps/shop"
    provider.play(Says(BAD), Says(GOOD), Says("Hi."), Says("Hi."))
    openai.OpenAI(base_url=f"{url}/v1", api_key=CLIENT).chat.completions.create(**chat_request())
    anthropic.Anthropic(base_url=url, api_key=CLIENT).messages.create(model="m", max_tokens=9, messages=SAID)
    azure = openai.AzureOpenAI(azure_endpoint=url, api_key=CLIENT, api_version="2024-10-21")
    azure.chat.completions.create(model="m", messages=SAID)
    first, retry, of_anthropic, of_azure = map(keys_in, provider.requests)
    assert first == retry == bearer(HELD)
    # Which header Anthropic's SDK uses depends on its version.
    assert of_anthropic in ({"x-api-key": HELD}, bearer(HELD))
    assert of_azure["api-key"] == HELD
    assert not any(CLIENT in str(request) for request in provider.requests)


@pytest.mark.parametrize("headers", [{}, bearer("wrong"), bearer(HELD), SHOP_CI, ROOT, {"x-api-key": CLIENT[:-1]}])
def test_every_route_of_the_app_needs_a_client_key(team, provider, headers):
    paths = ["v1/chat/completions", "v1/responses", "v1/messages", "v1/files", "v1", "openai/deployments/d/embeddings"]
    for path in paths:
        for method in ("GET", "POST", "DELETE", "OPTIONS"):
            answer = team.http.request(method, f"/apps/shop/{path}", headers=headers, json=chat_request())
            assert (answer.status_code, "client keys" in answer.json()["error"]["message"]) == (401, True)
    assert provider.requests == []


def test_none_of_the_callers_keys_goes_beside_the_held_one(team, provider):
    provider.play(Sends({"data": []}))
    own = {"x-api-key": "own", "api-key": "own", "x-goog-api-key": "own"}
    path = "/apps/shop/v1/models?key=own&limit=2&%6Bey=own&api-key=own&monkey=a%20b"
    assert team.http.get(path, headers=bearer(CLIENT) | own).is_success
    (request,) = provider.requests
    assert (keys_in(request), request.path) == (bearer(HELD), "/v1/models?limit=2&monkey=a%20b")
    assert team.http.request("TRACE", "/apps/shop/v1/models", headers=bearer(CLIENT)).status_code == 405


@pytest.mark.parametrize(
    ("path", "sent", "received"),
    [
        ("shop/v1/models", {"x-api-key": CLIENT}, {"x-api-key": HELD}),
        ("shop/v1/models", {"x-goog-api-key": CLIENT}, {"x-goog-api-key": HELD}),
        ("local/v1/models", {}, bearer(HELD)),
        ("local/v1/models", {"anthropic-version": "2023-06-01"}, {"x-api-key": HELD}),
        ("local/openai/models", {}, {"api-key": HELD}),
        ("local/v1/models", bearer("own"), bearer(HELD)),
        ("listed/v1/models", bearer(CLIENT), bearer(CLIENT)),
        ("bank/v1/models", bearer("own"), bearer("own")),
    ],
)
def test_what_upstream_gets_for_each_kind_of_app(team, provider, path, sent, received):
    provider.play(Sends({"data": []}))
    assert team.http.get(f"/apps/{path}", headers=sent).is_success
    assert keys_in(provider.requests[0]) == received


def test_a_copy_of_an_app_with_another_upstream_does_not_get_the_held_key():
    """`toolmend run` makes such a copy, for a command that speaks to two providers."""
    keys = Keys(upstream_key=HELD, upstream="http://127.0.0.1:9/v1")
    scope = {"method": "GET", "headers": [(b"x-api-key", b"own")], "query_string": b""}
    assert admit(scope, "/models", keys, "http://127.0.0.1:10/v1") == (scope["headers"], b"")


def test_not_even_the_operator_can_move_a_held_key_or_store_a_key(team):
    for method in ("PUT", "PATCH"):
        moved = team.http.request(method, "/admin/apps/shop", headers=ROOT, json={"upstream": "http://127.0.0.1:9"})
        stored = team.http.request(method, "/admin/apps/default", headers=ROOT, json={"upstream_key": "k"})
        assert (moved.status_code, stored.status_code) == (409, 422)


@pytest.mark.parametrize("other", ["bank", "default", "absent"])
def test_every_admin_route_refuses_the_token_of_another_app(team, other):
    routes = set(admin_routes(team)) - {("GET", "/admin/apps")}
    assert len(routes) > 15
    for method, path in routes:
        url = path.replace("{app}", other)
        answer = team.http.request(method, url, params={"app": other}, headers=SHOP_CI, json=WEATHER)
        assert (answer.status_code, other in answer.text) == (403, False), (method, path)


def test_a_token_cannot_reach_the_settings_of_its_own_app(team):
    for method in ("GET", "PUT", "PATCH", "DELETE"):
        assert team.http.request(method, "/admin/apps/shop?app=shop", headers=SHOP_CI, json={}).status_code == 403


def test_no_route_shows_a_token_anything_of_another_app(team, provider):
    vault = tool("vault", ["unit"], unit={"enum": ["gold"]})
    team.http.put("/admin/tools/vault?app=bank", headers=BANK_CI, json=vault).raise_for_status()
    for _ in range(10):
        provider.play(Says(call("vault", unit="金")), Says(call("vault", unit="gold")))
        team.http.post("/apps/bank/v1/chat/completions", json=chat_request(vault)).raise_for_status()
    (suggestion,) = eventually(lambda: team.http.get("/admin/suggestions", headers=BANK_CI).json()["data"])
    for method, path in admin_routes(team):
        url = path.replace("{id}", suggestion["id"]).replace("{name}", "vault").replace("{app}", "bank")
        for query in ("", "?app=shop", "?app=", "?app=bank&app=shop", "?app=shop&app=bank"):
            answer = team.http.request(method, url + query, headers=SHOP_CI)
            assert not any(word in answer.text for word in ("bank", "gold")), (method, url + query)
    assert team.http.get("/admin/tools/vault?app=bank", headers=ROOT).json()["version"] == 1
    assert team.http.post(f"/admin/suggestions/{suggestion['id']}/apply", headers=BANK_CI).json()["version"] == 2


def test_the_list_of_apps_says_which_a_token_may_see(team):
    def seen(headers):
        answer = team.http.get("/admin/apps", headers=headers).json()
        return answer["scope"], [app["name"] for app in answer["data"]], "upstream" in json.dumps(answer)

    assert seen(SHOP_CI) == ("apps", ["shop"], False)
    assert seen(BOTH) == ("apps", ["bank", "shop"], False)
    assert seen(ROOT) == ("server", ["bank", "default", "listed", "local", "shop"], True)
    statuses = [team.http.get(f"/admin/stats{query}", headers=BOTH).status_code for query in ("", "?app=bank")]
    assert statuses == [403, 200]


def test_each_version_has_its_author_and_a_line_in_the_log(team):
    path = "/admin/tools/signed?app=shop"
    team.http.put(path, headers=SHOP_CI, json=tool("signed"))
    team.http.delete(path, headers=ROOT)
    team.http.post("/admin/tools/signed/rollback?app=shop", headers=BOTH, json={"version": 1})
    versions = team.http.get("/admin/tools/signed/versions?app=shop", headers=SHOP_CI).json()["data"]
    assert [version["author"] for version in versions] == ["ci", "admin", "audit"]
    lines = team.log_lines(message="admin_write", app="shop", tool="signed")
    logged = [(line["author"], line["action"], line["version"]) for line in lines]
    assert logged == [("ci", "put_tool", 1), ("admin", "delete_tool", 2), ("audit", "put_tool", 3)]


def test_a_declared_tool_names_its_file_and_can_be_put_elsewhere(team):
    shown = team.http.get("/admin/tools/get_time?app=shop", headers=SHOP_CI).json()
    assert (shown["file"], shown["author"]) == (str(team.folder / "config.yaml"), None)
    assert team.http.put("/admin/tools/get_time?app=listed", headers=ROOT, json=shown).status_code == 201


def test_no_key_is_shown_stored_or_logged(team, provider):
    provider.play(Says(GOOD))
    answer = team.http.post("/apps/shop/v1/chat/completions", headers=bearer(CLIENT), json=chat_request())
    eventually(lambda: team.http.get(f"/admin/calls?id={answer.headers['x-toolmend-id']}", headers=ROOT).json()["data"])
    paths = [path.replace("{app}", "shop") for method, path in admin_routes(team) if method == "GET"]
    shown = [team.http.get(f"{path}?app=shop", headers=ROOT).content for path in [*paths, "/metrics"]]
    assert not any(b"secret-" in content for content in shown + [file.read_bytes() for file in team.folder.iterdir()])


def test_once_an_app_has_a_token_loopback_needs_one_too(start, tmp_path):
    own = start("--config", save(tmp_path / "c.yaml", {"apps": {"shop": {"admin_tokens": {"ci": "t"}}}}))
    statuses = [own.http.get("/admin/tools?app=shop", headers=headers).status_code for headers in ({}, bearer("t"))]
    assert statuses == [401, 200]
