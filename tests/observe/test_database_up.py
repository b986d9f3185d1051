"""The gauge follows writes, and not only reads."""

from contextlib import contextmanager

import psutil
import psycopg

from tests.support.server import eventually, needs
from tests.support.tools import WEATHER


@contextmanager
def no_room(server, database_url):
    if database_url.startswith("sqlite"):
        limit = needs(getattr(psutil, "RLIMIT_FSIZE", None), "a limit on the size of files")
        process = psutil.Process(server.process.pid)
        before = process.rlimit(limit)
        process.rlimit(limit, (8192, before[1]))
        yield
        process.rlimit(limit, before)
        return
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$"
        )
        for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
            connection.execute(f"CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()")
        yield
        connection.execute("DROP FUNCTION no_room CASCADE")


def test_a_full_disk_shows_and_clears_with_no_traffic(start, database_url):
    own = start("--database", database_url)
    eventually(lambda: own.metric("toolmend_database_up") == 1)
    with no_room(own, database_url):
        eventually(lambda: own.metric("toolmend_database_up") == 0)
        assert own.http.get("/admin/calls").is_success
        assert own.http.put("/admin/tools", json=WEATHER).status_code == 503
        assert own.metric("toolmend_database_up") == 0
    eventually(lambda: own.metric("toolmend_database_up") == 1)
    assert own.http.put("/admin/tools", json=WEATHER).is_success
