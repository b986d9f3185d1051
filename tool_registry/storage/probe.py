"""Finds out whether the database takes writes. One whose disk is full still answers reads."""

import os
from uuid import uuid4

from sqlalchemy import delete, insert

from tool_registry.storage.database import Database
from tool_registry.storage.tables import notes

# A write that fails leaves behind some room, in which a small one would succeed.
_BYTES_AFTER_A_FAILURE = 256 * 1024


def probe_writes(database: Database) -> None:
    """Stores a row and deletes it. Raises DatabaseUnavailable, or else clears `database.refuses_writes`."""
    recovering = database.refuses_writes
    key = f"probe-{uuid4().hex}"
    filler = os.urandom(_BYTES_AFTER_A_FAILURE if recovering else 1)
    with database.write() as connection:
        # Dated long ago, so that pruning takes the row if this process can't.
        connection.execute(insert(notes).values(key=key, sealed=filler, created_at=0))
    with database.write() as connection:
        connection.execute(delete(notes).where(notes.c.key == key))
    if recovering:
        database.refuses_writes = False
