"""Keeps the continuations of stored responses, for any replica, for 30 days.

A continuation may hold a call's arguments. It is sealed with the response's id, and only a hash of that id is stored.
"""

import asyncio
import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import LRUCache
from sqlalchemy import ColumnElement, delete, select

from tool_registry.errors import DatabaseUnavailable
from tool_registry.storage.database import Database
from tool_registry.storage.tables import notes as table

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

log = logging.getLogger("toolmend.storage")

Continuations = dict[str, Any]
Argument = TypeVar("Argument")
Result = TypeVar("Result")

KEPT_SECONDS = 30 * 86400
_MAX_KEYS = 500
_UNSAVED_BYTES = 16 * 2**20
_PAUSE_SECONDS = 2


class ContinuationStore:
    """While the database is away, continuations wait in memory, and requests go on without the stored ones."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: LRUCache[str, bytes] = LRUCache(_UNSAVED_BYTES, getsizeof=lambda sealed: len(sealed) + 256)
        self._paused_until = 0.0

    async def load(self, app: str, keys: list[str]) -> Continuations:
        by_hash = {_hash(app, key): key for key in keys[:_MAX_KEYS]}
        sealed = await self._try(self._select, list(by_hash)) or {}
        sealed |= {hashed: self._unsaved[hashed] for hashed in by_hash if hashed in self._unsaved}
        return {key: _unseal(key, sealed[hashed]) for hashed, key in by_hash.items() if hashed in sealed}

    async def load_all(self, app: str, keys: list[str]) -> Continuations:
        found: Continuations = {}
        for start in range(0, len(keys), _MAX_KEYS):
            found |= await self.load(app, keys[start:])
        return found

    async def save(self, app: str, continuations: Continuations) -> None:
        sealed = {_hash(app, key): _seal(key, continuation) for key, continuation in continuations.items()}
        if await self._try(self._store, sealed):
            return
        if any(len(value) > _UNSAVED_BYTES // 2 for value in sealed.values()):
            raise DatabaseUnavailable("the database is unavailable")
        self._unsaved.update(sealed)

    async def forget(self, app: str, keys: list[str]) -> None:
        hashes = [_hash(app, key) for key in keys]
        for hashed in hashes:
            self._unsaved.pop(hashed, None)
        await self._try(self._delete, table.c.key.in_(hashes))

    async def save_waiting(self) -> None:
        waiting = dict(self._unsaved)
        if not waiting:
            return
        if await self._try(self._store, waiting):
            for hashed in waiting:
                self._unsaved.pop(hashed, None)

    def prune(self) -> None:
        self._delete(table.c.created_at < time.time() - KEPT_SECONDS)

    async def _try(self, action: Callable[[Argument], Result], argument: Argument) -> Result | None:
        """None if the database is away, or was a moment ago."""
        if time.monotonic() < self._paused_until:
            return None
        try:
            return await asyncio.to_thread(action, argument)
        except DatabaseUnavailable as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            log.warning("continuations of stored responses are out of reach", extra={"fields": {"cause": str(error)}})
            return None

    def _select(self, hashes: list[str]) -> dict[str, bytes]:
        with self._database.read() as connection:
            return {row.key: row.sealed for row in connection.execute(select(table).where(table.c.key.in_(hashes)))}

    def _store(self, sealed: dict[str, bytes]) -> bool:
        insert = self._database.upsert(table)
        newer = {"sealed": insert.excluded.sealed, "created_at": insert.excluded.created_at}
        rows = [{"key": key, "sealed": value, "created_at": time.time()} for key, value in sealed.items()]
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_=newer), rows)
        return True

    def _delete(self, condition: ColumnElement[bool]) -> None:
        with self._database.write() as connection:
            connection.execute(delete(table).where(condition))


def _hash(app: str, key: str) -> str:
    return hashlib.sha256(f"row\0{app}\0{key}".encode(errors="replace")).hexdigest()


def _seal(key: str, continuation: Any) -> bytes:
    return _cipher(key).encrypt(json.dumps(continuation).encode())


def _unseal(key: str, sealed: bytes) -> Any:
    return json.loads(_cipher(key).decrypt(sealed))


def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet  # 8 MB that only users of stored responses should pay

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"seal\0{key}".encode(errors="replace")).digest()))
