"""Client keys, and the keys that are held for upstream."""

import anthropic
import openai
import pytest

from proxy.dialects.chat.dialect import CHAT
from proxy.server.admission import admit
from tests.support.deployment import bearer
from tests.support.script import Says, Sends
from tests.support.server import eventually
from tests.support.team import AS_OPERATOR, AS_SHOP_CI, CLIENT_KEY, HELD_KEY, admin_routes, start_team
from tests.support.tools import BAD, GOOD, chat_request
from tool_registry.apps import Keys

SAID = [{"role": "user", "content": "Please help."}]


@pytest.fixture(scope="module")
def team(running_provider, tmp_path_factory):
    server = start_team(tmp_path_factory.mktemp("team"), running_provider.url)
    yield server
    server.stop()


def keys_in(request):
    names = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
    return {name: request.headers[name] for name in names if name in request.headers}


def test_each_sdk_gets_in_with_a_client_key_and_upstream_sees_the_held_one(team, provider):
    url = f"{team.url}/apps/shop"
    provider.play(Says(BAD), Says(GOOD), Says("Hi."), Says("Hi."))
    openai.OpenAI(base_url=f"{url}/v1", api_key=CLIENT_KEY).chat.completions.create(**chat_request())
    anthropic.Anthropic(base_url=url, api_key=CLIENT_KEY).messages.create(model="m", max_tokens=9, messages=SAID)
    azure = openai.AzureOpenAI(azure_endpoint=url, api_key=CLIENT_KEY, api_version="2024-10-21")
    azure.chat.completions.create(model="m", messages=SAID)
    first, retry, of_anthropic, of_azure = map(keys_in, provider.requests)
    assert first == retry == bearer(HELD_KEY)
    # Which header Anthropic's SDK uses depends on its version.
    assert of_anthropic in ({"x-api-key": HELD_KEY}, bearer(HELD_KEY))
    assert of_azure["api-key"] == HELD_KEY
    assert not any(CLIENT_KEY in str(request) for request in provider.requests)


@pytest.mark.parametrize(
    "headers", [{}, bearer("wrong"), bearer(HELD_KEY), AS_SHOP_CI, AS_OPERATOR, {"x-api-key": CLIENT_KEY[:-1]}]
)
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
    assert team.http.get(path, headers=bearer(CLIENT_KEY) | own).is_success
    (request,) = provider.requests
    assert (keys_in(request), request.path) == (bearer(HELD_KEY), "/v1/models?limit=2&monkey=a%20b")
    assert team.http.request("TRACE", "/apps/shop/v1/models", headers=bearer(CLIENT_KEY)).status_code == 405


@pytest.mark.parametrize(
    ("path", "sent", "received"),
    [
        ("shop/v1/models", {"x-api-key": CLIENT_KEY}, {"x-api-key": HELD_KEY}),
        ("shop/v1/models", {"x-goog-api-key": CLIENT_KEY}, {"x-goog-api-key": HELD_KEY}),
        ("local/v1/models", {}, bearer(HELD_KEY)),
        ("local/v1/models", {"anthropic-version": "2023-06-01"}, {"x-api-key": HELD_KEY}),
        ("local/openai/models", {}, {"api-key": HELD_KEY}),
        ("local/v1/models", bearer("own"), bearer(HELD_KEY)),
        ("listed/v1/models", bearer(CLIENT_KEY), bearer(CLIENT_KEY)),
        ("bank/v1/models", bearer("own"), bearer("own")),
    ],
)
def test_what_upstream_gets_for_each_kind_of_app(team, provider, path, sent, received):
    provider.play(Sends({"data": []}))
    assert team.http.get(f"/apps/{path}", headers=sent).is_success
    assert keys_in(provider.requests[0]) == received


def test_a_copy_of_an_app_with_another_upstream_does_not_get_the_held_key():
    """`toolmend run` makes such a copy, for a command that speaks to two providers."""
    keys = Keys(upstream_key=HELD_KEY, upstream="http://127.0.0.1:9/v1")
    scope = {"method": "GET", "headers": [(b"x-api-key", b"own")], "query_string": b""}
    assert admit(scope, "/models", CHAT, keys, "http://127.0.0.1:10/v1") == (scope["headers"], b"")


def test_not_even_the_operator_can_move_a_held_key_or_store_a_key(team):
    for method in ("PUT", "PATCH"):
        moved = team.http.request(
            method, "/admin/apps/shop", headers=AS_OPERATOR, json={"upstream": "http://127.0.0.1:9"}
        )
        stored = team.http.request(method, "/admin/apps/default", headers=AS_OPERATOR, json={"upstream_key": "k"})
        assert (moved.status_code, stored.status_code) == (409, 422)


def test_no_key_is_shown_stored_or_logged(team, provider):
    provider.play(Says(GOOD))
    answer = team.http.post("/apps/shop/v1/chat/completions", headers=bearer(CLIENT_KEY), json=chat_request())
    eventually(
        lambda: team.http.get(f"/admin/calls?id={answer.headers['x-toolmend-id']}", headers=AS_OPERATOR).json()["data"]
    )
    paths = [path.replace("{app}", "shop") for method, path in admin_routes(team) if method == "GET"]
    shown = [team.http.get(f"{path}?app=shop", headers=AS_OPERATOR).content for path in [*paths, "/metrics"]]
    assert not any(b"secret-" in content for content in shown + [file.read_bytes() for file in team.folder.iterdir()])
