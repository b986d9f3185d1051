"""Every version of every tool and app, as rows."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, and_, func, insert, select, update

from tool_registry.storage.database import Database
from tool_registry.storage.tables import registry_clock as clock
from tool_registry.storage.tables import registry_entries as entries

# An app's own entries. Neither can be a tool's name, or a segment of a route.
APP_SETTINGS = ""
KILL_SWITCH = "/off"

# A busy worker asks this thirty times a second, and to build a query costs more than to run it.
_REVISION = select(clock.c.revision)


@dataclass(frozen=True)
class Version:
    """`name` is a tool's, `APP_SETTINGS` or `KILL_SWITCH`. A deletion has no document."""

    app: str
    name: str
    version: int
    document: dict[str, Any] | None
    created_at: float
    author: str | None = None
    text: str | None = None


class History:
    def __init__(self, connection: Connection, author: str | None = None) -> None:
        self.appended: list[Version] = []
        self._connection = connection
        self._author = author

    def revision(self) -> int:
        return int(self._connection.execute(_REVISION).scalar_one())

    def newest(self, *, after_revision: int = 0, app: str | None = None) -> list[Version]:
        """The last version of each entry that changed after the revision."""
        changed = select(entries.c.app, entries.c.name, func.max(entries.c.version).label("version"))
        changed = changed.where(entries.c.revision > after_revision)
        if app:
            changed = changed.where(entries.c.app == app)
        last = changed.group_by(entries.c.app, entries.c.name).subquery()
        same = and_(*(entries.c[column] == last.c[column] for column in ("app", "name", "version")))
        return [_entry(row) for row in self._connection.execute(select(entries).join(last, same))]

    def versions(self, app: str, name: str, limit: int | None = None) -> list[Version]:
        """Newest first."""
        query = select(entries).where(entries.c.app == app, entries.c.name == name).order_by(entries.c.version.desc())
        return [_entry(row) for row in self._connection.execute(query.limit(limit))]

    def last(self, app: str, name: str) -> Version | None:
        return next(iter(self.versions(app, name, limit=1)), None)

    def append(
        self, app: str, name: str, document: dict[str, Any] | None, last: Version | None, text: str | None = None
    ) -> Version:
        entry = Version(app, name, last.version + 1 if last else 1, document, time.time(), self._author, text)
        stored = {"document": None if document is None else json.dumps(document)}
        revision = select(clock.c.revision).scalar_subquery()
        self._connection.execute(insert(entries).values(vars(entry) | stored | {"revision": revision}))
        self.appended.append(entry)
        return entry


@contextmanager
def reading(database: Database) -> Iterator[History]:
    with database.read() as connection:
        yield History(connection)


@contextmanager
def writing(database: Database, author: str) -> Iterator[History]:
    with database.write() as connection:
        connection.execute(update(clock).values(revision=clock.c.revision + 1))
        yield History(connection, author)


def _entry(row: Row[Any]) -> Version:
    document = None if row.document is None else json.loads(row.document)
    return Version(row.app, row.name, row.version, document, row.created_at, row.author, row.text)
