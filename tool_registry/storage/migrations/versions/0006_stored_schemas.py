"""Makes JSON Schemas of what the first release stored as it came, and so accepted any call under.

That is a schema in Bedrock's or the Vercel AI SDK's wrapper, and a bare map of fields.
"""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# Keywords whose value is an object, and so looks like a field's schema.
_KEYWORDS = {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"}
_KEYWORDS |= {"items", "contains", "not", "if", "then", "else", "const", "default", "definitions", "dependentSchemas"}


def upgrade() -> None:
    entries = sa.table("registry_entries", *map(sa.column, ("app", "name", "version", "document")))
    connection = op.get_bind()
    for row in connection.execute(sa.select(entries).where(entries.c.document.is_not(None))).all():
        tool = json.loads(row.document)
        schema = _as_meant(tool.get("parameters"))
        if schema is not None:
            this_row = sa.and_(entries.c.app == row.app, entries.c.name == row.name, entries.c.version == row.version)
            document = json.dumps(tool | {"parameters": schema})
            connection.execute(sa.update(entries).where(this_row).values(document=document))


def _as_meant(stored: Any) -> dict[str, Any] | None:
    if not isinstance(stored, dict) or not stored:
        return None
    if list(stored) in (["json"], ["jsonSchema"]):
        (inner,) = stored.values()
        with suppress(ValueError):
            inner = json.loads(inner) if isinstance(inner, str) else inner
        if isinstance(inner, dict) and inner.get("type", "object") == "object":
            return inner
    are_fields = all(isinstance(field, dict) and field.keys() & {"type", "enum"} for field in stored.values())
    if are_fields and not any(key in _KEYWORDS or key.startswith(("$", "x-")) for key in stored):
        return {"type": "object", "properties": stored}
    return None
