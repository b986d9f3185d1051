"""The schemas that requests offered."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from proxy.config.writing import as_text
from tool_registry.errors import NotFound
from tool_registry.storage.database import Database
from tool_registry.storage.tables import offered_schemas, schema_counts


def schemas_of(connection: Connection, rows: Sequence[Row[Any]]) -> dict[str, bytes]:
    """Those of these calls, by digest."""
    digests = offered_schemas.c.digest.in_({row.schema_digest for row in rows})
    return {row.digest: row.document.encode() for row in connection.execute(select(offered_schemas).where(digests))}


def schema_text(database: Database, app: str | None, version: str) -> str:
    """Only one that this app's own requests had."""
    used = select(schema_counts.c.hour).where(schema_counts.c.schema_version == version)
    used = used if app is None else used.where(schema_counts.c.app == app)
    kept = select(offered_schemas.c.document).where(offered_schemas.c.digest.startswith(version), used.exists())
    with database.read() as connection:
        document = connection.execute(kept).scalar()
    if document is None:
        raise NotFound("this schema's text was not kept; see --journal values")
    return as_text(json.loads(document))
