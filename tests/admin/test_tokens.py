"""An app's token reaches that app's tools and calls, and nothing else."""

import json

import pytest

from tests.support.deployment import bearer, save
from tests.support.script import Says, call
from tests.support.server import eventually
from tests.support.team import AS_AUDITOR, AS_BANK_CI, AS_OPERATOR, AS_SHOP_CI, admin_routes, start_team
from tests.support.tools import WEATHER, chat_request, tool


@pytest.fixture(scope="module")
def team(running_provider, tmp_path_factory):
    server = start_team(tmp_path_factory.mktemp("team"), running_provider.url)
    yield server
    server.stop()


@pytest.mark.parametrize("other", ["bank", "default", "absent"])
def test_every_admin_route_refuses_the_token_of_another_app(team, other):
    routes = set(admin_routes(team)) - {("GET", "/admin/apps")}
    assert len(routes) > 15
    for method, path in routes:
        url = path.replace("{app}", other)
        answer = team.http.request(method, url, params={"app": other}, headers=AS_SHOP_CI, json=WEATHER)
        assert (answer.status_code, other in answer.text) == (403, False), (method, path)


def test_a_token_cannot_reach_the_settings_of_its_own_app(team):
    for method in ("GET", "PUT", "PATCH", "DELETE"):
        assert team.http.request(method, "/admin/apps/shop?app=shop", headers=AS_SHOP_CI, json={}).status_code == 403


def test_no_route_shows_a_token_anything_of_another_app(team, provider):
    vault = tool("vault", ["unit"], unit={"enum": ["gold"]})
    team.http.put("/admin/tools/vault?app=bank", headers=AS_BANK_CI, json=vault).raise_for_status()
    for _ in range(10):
        provider.play(Says(call("vault", unit="金")), Says(call("vault", unit="gold")))
        team.http.post("/apps/bank/v1/chat/completions", json=chat_request(vault)).raise_for_status()
    (suggestion,) = eventually(lambda: team.http.get("/admin/suggestions", headers=AS_BANK_CI).json()["data"])
    for method, path in admin_routes(team):
        url = path.replace("{id}", suggestion["id"]).replace("{name}", "vault").replace("{app}", "bank")
        for query in ("", "?app=shop", "?app=", "?app=bank&app=shop", "?app=shop&app=bank"):
            answer = team.http.request(method, url + query, headers=AS_SHOP_CI)
            assert not any(word in answer.text for word in ("bank", "gold")), (method, url + query)
    assert team.http.get("/admin/tools/vault?app=bank", headers=AS_OPERATOR).json()["version"] == 1
    assert team.http.post(f"/admin/suggestions/{suggestion['id']}/apply", headers=AS_BANK_CI).json()["version"] == 2


def test_the_list_of_apps_says_which_a_token_may_see(team):
    def seen(headers):
        answer = team.http.get("/admin/apps", headers=headers).json()
        return answer["scope"], [app["name"] for app in answer["data"]], "upstream" in json.dumps(answer)

    assert seen(AS_SHOP_CI) == ("apps", ["shop"], False)
    assert seen(AS_AUDITOR) == ("apps", ["bank", "shop"], False)
    assert seen(AS_OPERATOR) == ("server", ["bank", "default", "listed", "local", "shop"], True)
    statuses = [team.http.get(f"/admin/stats{query}", headers=AS_AUDITOR).status_code for query in ("", "?app=bank")]
    assert statuses == [403, 200]


def test_each_version_has_its_author_and_a_line_in_the_log(team):
    path = "/admin/tools/signed?app=shop"
    team.http.put(path, headers=AS_SHOP_CI, json=tool("signed"))
    team.http.delete(path, headers=AS_OPERATOR)
    team.http.post("/admin/tools/signed/rollback?app=shop", headers=AS_AUDITOR, json={"version": 1})
    versions = team.http.get("/admin/tools/signed/versions?app=shop", headers=AS_SHOP_CI).json()["data"]
    assert [version["author"] for version in versions] == ["ci", "admin", "audit"]
    lines = team.log_lines(message="admin_write", app="shop", tool="signed")
    logged = [(line["author"], line["action"], line["version"]) for line in lines]
    assert logged == [("ci", "put_tool", 1), ("admin", "delete_tool", 2), ("audit", "put_tool", 3)]


def test_a_declared_tool_names_its_file_and_can_be_put_elsewhere(team):
    shown = team.http.get("/admin/tools/get_time?app=shop", headers=AS_SHOP_CI).json()
    assert (shown["file"], shown["author"]) == (str(team.folder / "config.yaml"), None)
    assert team.http.put("/admin/tools/get_time?app=listed", headers=AS_OPERATOR, json=shown).status_code == 201


def test_once_an_app_has_a_token_loopback_needs_one_too(start, tmp_path):
    own = start("--config", save(tmp_path / "c.yaml", {"apps": {"shop": {"admin_tokens": {"ci": "t"}}}}))
    statuses = [own.http.get("/admin/tools?app=shop", headers=headers).status_code for headers in ({}, bearer("t"))]
    assert statuses == [401, 200]
