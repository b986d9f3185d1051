"""`toolmend tools sync`."""

import json

from tests.support.deployment import save
from tests.support.server import toolmend
from tests.support.tools import CLOCK, WEATHER, tool


def test_sync_shows_a_diff_and_applies_it(app, tmp_path):
    def sync(*flags):
        return toolmend("tools", "sync", tmp_path, *flags, "--app", app.name, "--server", app.server.url)

    def versions():
        return {each["name"]: each["version"] for each in app.admin("GET", "tools").json()["data"]}

    for document in (WEATHER, tool("old"), tool("same", a="string", b="string")):
        app.register(document)
    save(
        tmp_path / "tools.json", [WEATHER | {"policy": {"max_retries": 1}}, CLOCK, tool("same", b="string", a="string")]
    )
    shown = sync("--dry-run", "--prune").stdout
    assert all(part in shown for part in ("+  max_retries: 1", "-name: old", "1 to create, 1 to update, 1 to delete"))
    assert versions() == {"get_weather": 1, "old": 1, "same": 1}
    assert "kept: old" in sync().stdout
    assert versions() == {"get_time": 1, "get_weather": 2, "old": 1, "same": 1}
    actions = [step["action"] for step in json.loads(sync("--prune", "--json").stdout)["data"]]
    assert actions == ["unchanged", "unchanged", "delete", "unchanged"]
    (tmp_path / "tools.json").unlink()
    assert sync("--prune").returncode == 2
    assert versions() == {"get_time": 1, "get_weather": 2, "same": 1}


def test_sync_leaves_what_the_servers_own_files_declare(start, tmp_path):
    own = start("--tools", save(tmp_path / "mounted.json", [WEATHER, CLOCK]))
    wanted = save(tmp_path / "git" / "tools.json", [WEATHER | {"description": "Other."}, tool("new")])
    refused = toolmend("tools", "sync", wanted, "--server", own.url)
    assert (refused.returncode, "mounted.json" in refused.stderr) == (1, True)
    assert own.http.get("/admin/tools/new").status_code == 404
    save(wanted, [WEATHER, tool("new")])
    assert toolmend("tools", "sync", wanted, "--prune", "--server", own.url).returncode == 0
    assert [each["name"] for each in own.http.get("/admin/tools").json()["data"]] == ["get_time", "get_weather", "new"]
