"""The same storage code on SQLite and PostgreSQL."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.support.script import Says, call
from tests.support.sdks import Chat, Responses
from tests.support.server import App, eventually, needs, toolmend
from tests.support.tools import BAD, GOOD, WEATHER, tool
from tool_registry.forms import read_tool
from tool_registry.registry import Registry
from tool_registry.storage.database import Database
from tool_registry.storage.tables import metadata, registry_clock, registry_entries

ALIASED = {"fields": {"days": {"value_aliases": {"soon": 3}}}}


def test_the_migrations_make_todays_tables_and_keep_what_is_stored(database_url):
    with closing(Database(database_url)) as database:
        database.migrate("0001")
        row = {"app": "default", "name": "get_weather", "version": 1, "revision": 1, "created_at": 0}
        with database.write() as connection:
            connection.execute(registry_clock.update().values(revision=1))
            connection.execute(registry_entries.insert().values(**row, document=json.dumps(WEATHER)))
        database.migrate()
        with database.read() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        registry = Registry(database)
        registry.refresh()
        assert registry.tool("default", "get_weather").tool == read_tool(WEATHER)


def test_replicas_start_together_lose_no_write_and_see_each_others(start, database_url, provider):
    replicas = [start("--database", database_url, wait=False) for _ in range(3)]
    for replica in replicas:
        replica.wait_until_ready()

    def write(number):
        document = WEATHER | {"description": f"Edit {number}."}
        return replicas[number % 3].http.put("/admin/tools/get_weather", json=document).json()["version"]

    def write_if_unchanged(number):
        options = {
            "json": WEATHER | {"description": f"Race {number}.", "policy": ALIASED},
            "headers": {"if-match": '"30"'},
        }
        return replicas[0].http.put("/admin/tools/get_weather", **options).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(write, range(30))) == list(range(1, 31))
        assert sorted(pool.map(write_if_unchanged, range(6))) == [200, 412, 412, 412, 412, 412]
    provider.improvise = lambda request: Says(BAD)
    eventually(lambda: Chat(replicas[2].url, stream=False).ask().outcome == "repaired")


def assert_serves_but_refuses_writes(app, provider, cause):
    provider.improvise = lambda request: Says(BAD)
    refused = app.admin("PUT", "tools/other", json=tool("other", note={"description": "x" * 2**21}))
    assert (refused.status_code, cause in refused.json()["error"]["message"]) == (503, True)
    assert Chat(app.url, stream=True).ask().outcome == "repaired"
    assert app.admin("GET", "tools/get_weather").is_success
    assert app.server.http.get("/readyz").is_success


def assert_recovers(app):
    eventually(lambda: app.admin("PUT", "tools/other", json=tool("other")).is_success)
    eventually(lambda: app.server.metric("toolmend_database_up") == 1)


def test_postgresql_goes_away(start, postgres, provider):
    app = App(start("--database", postgres.new_database()), "team")
    app.register(WEATHER, **ALIASED)
    postgres.stop()
    try:
        assert_serves_but_refuses_writes(app, provider, "unavailable")
        eventually(lambda: app.server.metric("toolmend_journal_dropped_total") == 1)
        assert app.server.metric("toolmend_database_up") == 0
        provider.play(Says(call("get_weather")), Says(GOOD), Says("Sunny."))
        client = Responses(app.url, stream=False)
        client.ask()
        assert client.go_on_by_id().text == "Sunny."
    finally:
        postgres.start()
    assert_recovers(app)


def test_sqlite_is_locked(start, provider, tmp_path):
    app = App(start(), "team")
    app.register(WEATHER, **ALIASED)
    with closing(sqlite3.connect(tmp_path / "toolmend.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert_serves_but_refuses_writes(app, provider, "locked")
    assert_recovers(app)


def test_sqlite_is_full(start, provider):
    app = App(start(prefix=[needs(shutil.which("prlimit"), "prlimit, to cap a file"), f"--fsize={2**20}"]), "team")
    app.register(WEATHER, **ALIASED)
    assert_serves_but_refuses_writes(app, provider, "disk")
    assert_recovers(app)


def test_sqlite_is_gone(start, provider, tmp_path):
    (folder := tmp_path / "data").mkdir()
    app = App(start("--database", f"sqlite:///{folder}/toolmend.db"), "team")
    app.register(WEATHER, **ALIASED)
    folder.rename(tmp_path / "elsewhere")
    assert_serves_but_refuses_writes(app, provider, "No such file")
    (tmp_path / "elsewhere").rename(folder)
    assert_recovers(app)


@pytest.mark.parametrize("address", ["postgresql://user:hunter2@127.0.0.1:9/db", "mysql://user:hunter2@127.0.0.1/db"])
def test_a_database_that_cannot_be_opened_is_named_without_its_password(address, tmp_path):
    result = toolmend("serve", "--upstream", "http://127.0.0.1:9/v1", "--database", address, cwd=tmp_path)
    assert result.returncode
    assert "database" in result.stderr
    assert "hunter2" not in result.stderr
