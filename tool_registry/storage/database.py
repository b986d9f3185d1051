"""One SQLite file or PostgreSQL database, with its failures turned into one error."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from tool_registry.errors import DatabaseUnavailable

WAIT_SECONDS = 3
# What SQLite takes in one statement, before version 3.32.
_MAX_PARAMETERS = 999
_MIGRATION_WAIT_SECONDS = 120
_MIGRATION_LOCK = int.from_bytes(b"toolmend")


def parse_url(address: str) -> URL:
    """Raises ValueError, without quoting the address: it may hold a password."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:") and not url.query:
        return url
    raise ValueError("expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


class Database:
    """`refuses_writes` is set by any write that fails, and cleared by `probe_writes`."""

    def __init__(self, address: str) -> None:
        url = parse_url(address)
        self._file = Path(url.database or "").absolute() if url.get_backend_name() == "sqlite" else None
        self._file_id: int | None = None
        self.refuses_writes = False
        self.name = str(self._file or f"{url.host or ''}/{url.database or ''}")
        timeouts: dict[str, Any] = {"timeout": WAIT_SECONDS}
        if not self._file:
            timeouts = {"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
        try:
            self._engine = create_engine(
                url,
                connect_args=timeouts,
                pool_pre_ping=not self._file,
                pool_timeout=WAIT_SECONDS,
                hide_parameters=True,
                # Whatever the server's default: who has waited for a lock has to see what its holder wrote.
                isolation_level=None if self._file else "READ COMMITTED",
            )
        except ImportError as error:
            raise DatabaseUnavailable("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        self._notice_replaced_file()
        try:
            with self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, sqlite3.Error) as error:
            # The first line has the cause; later ones may quote a row.
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise DatabaseUnavailable(f"the database {self.name} is unavailable: {cause}") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # A deferred SQLite transaction fails at once, without waiting, if another writer came first.
        begin = "BEGIN IMMEDIATE" if self._file else f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
        try:
            with self.read() as connection:
                connection.exec_driver_sql(begin)
                yield connection
                connection.commit()
        except DatabaseUnavailable:
            self.refuses_writes = True
            raise

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Until the end of this write, no other that locks one of the names goes on. SQLite has one writer anyway."""
        if not self._file:
            # In one order everywhere, or two replicas could deadlock.
            for key in sorted({zlib.crc32(name.encode()) for name in names}):
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": key})

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        if self._file:
            return sqlite.insert(table)
        return postgresql.insert(table)

    def insert_many(
        self, connection: Connection, table: Table, columns: Sequence[str], rows: list[Any], ending: str = ""
    ) -> None:
        """Rows as tuples, straight to the driver: cheaper than `execute`, and the journal pays this per call."""
        mark = "?" if self._file else "%s"
        marks = f"({', '.join([mark] * len(columns))})"
        step = _MAX_PARAMETERS // len(columns)
        # The driver gives up the GIL for each statement, and a busy server is slow to hand it back.
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES {', '.join([marks] * len(some))}"
            connection.exec_driver_sql(f"{statement} {ending}", tuple(chain.from_iterable(some)))

    def migrate(self, revision: str = "head") -> None:
        """Safe when several processes start at the same moment: one migrates, and the others wait."""
        from alembic import command, util
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.read() as connection:
            self._lock_for_migration(connection)
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, revision)
            except util.CommandError as error:
                raise DatabaseUnavailable(
                    f"{self.name} is from a newer toolmend or another program: {error}"
                ) from error
            connection.commit()

    def close(self) -> None:
        self._engine.dispose()

    def _lock_for_migration(self, connection: Connection) -> None:
        if not self._file:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            return
        deadline = time.monotonic() + _MIGRATION_WAIT_SECONDS
        while True:
            try:
                # Switching to WAL does not wait for other connections as other statements do.
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except SQLAlchemyError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _notice_replaced_file(self) -> None:
        # Open connections would go on writing to a deleted file, and those writes would be lost.
        if self._file and (self._file_id is not None or self._file.exists()):
            try:
                file_id = self._file.stat().st_ino
            except OSError as error:
                raise DatabaseUnavailable(f"the database {self.name} is unavailable: {error.strerror}") from error
            if file_id != self._file_id:
                self._engine.dispose()
                self._file_id = file_id
