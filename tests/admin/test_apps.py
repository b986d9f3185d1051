"""Changes to an app's settings: `PATCH`, `apps set` and the kill switch."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.deployment import save
from tests.support.script import Says
from tests.support.sdks import Chat
from tests.support.server import toolmend
from tests.support.tools import BAD, REPHRASE, WEATHER

UNCHECKED = [("get_weather", {"city": "Oslo", "days": "soon"})]


def test_patch_merges_and_put_replaces(app, provider):
    path, http = f"/admin/apps/{app.name}", app.server.http
    app.configure(upstream=provider.url, language="zh")
    patched = http.patch(path, json={"mode": "shadow", "language": None}).json()
    assert patched == {"name": app.name, "upstream": provider.url, "mode": "shadow", "version": 3, "source": "api"}
    assert http.get(path).json() == patched
    assert "upstream" not in http.put(path, json={"mode": "shadow"}).json()


def test_a_bad_patch_changes_nothing(app):
    path, http = f"/admin/apps/{app.name}", app.server.http
    for changes in ({"mode": "on"}, {"mood": None}, ["mode"]):
        assert http.patch(path, json=changes).status_code == 422
    assert http.patch(path, json={"mode": "off"}, headers={"if-match": '"9"'}).status_code == 412
    assert http.patch(f"{path}-misspelt", json={"mode": "off"}).status_code == 404
    assert http.get(path).json()["version"] == 1


def test_patches_at_one_moment_all_count(app):
    changes = {"mode": "shadow", "language": "zh", "max_retries": 1, "strict": True, "usage": "summed"}
    path, http = f"/admin/apps/{app.name}", app.server.http
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda pair: http.patch(path, json=dict([pair])), changes.items()))
    assert http.get(path).json().items() >= changes.items()


def test_no_tool_overrules_an_app_that_is_off(app, client, provider):
    app.register(WEATHER, mode="enforce")
    app.configure(mode="off")
    provider.play(Says(BAD))
    assert client.ask().calls == UNCHECKED


def test_the_kill_switch_of_a_declared_app_survives_a_restart_and_can_be_undone(start, provider, tmp_path):
    shop = {"mode": "shadow", "tools": [WEATHER | {"policy": {"mode": "enforce", "max_retries": 0}}]}
    config = save(tmp_path / "c.yaml", {"apps": {"shop": shop}})
    provider.improvise = lambda request: Says(BAD)
    first = start("--config", config)
    assert first.http.patch("/admin/apps/shop", json={"mode": "off"}).json()["kill_switch"]["author"] == "local"
    assert first.http.put("/admin/tools?app=shop&prune=true", json=[]).json()["deleted"] == []
    first.stop()

    own = start("--config", config)
    assert Chat(f"{own.url}/apps/shop", stream=False).ask().calls == UNCHECKED
    for changes in ({"mode": "enforce"}, {"mode": "off", "language": "zh"}):
        assert own.http.patch("/admin/apps/shop", json=changes).status_code == 409
    undone = own.http.patch("/admin/apps/shop", json={"mode": "shadow"}).json()
    assert undone == {"name": "shop", "mode": "shadow", "version": 0, "source": "file"}
    seen = Chat(f"{own.url}/apps/shop", stream=False).ask()
    assert (seen.calls, seen.text, seen.outcome) == ([], REPHRASE, "exhausted")


def test_the_command_line_creates_an_app_and_then_patches_it(server):
    def change(*arguments):
        return toolmend("apps", "set", "by-hand", *arguments, "--server", server.url)

    assert change("mode=shadow").returncode == 1
    assert change("--create", "max-retries=1", "mode=shadow").returncode == 0
    assert change("mode=off").stdout == "by-hand: mode is off (it was shadow).\n"
    assert server.http.get("/admin/apps/by-hand").json()["max_retries"] == 1
    assert "max_retries=1" in toolmend("apps", "list", "--server", server.url).stdout
