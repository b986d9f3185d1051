"""Takes `follow_up` out of stored apps, and turns `recover_calls: eager` into `all`."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    entries = sa.table("registry_entries", *map(sa.column, ("app", "name", "version", "document")))
    is_settings = sa.and_(entries.c.name == "", entries.c.document.is_not(None))
    connection = op.get_bind()
    for row in connection.execute(sa.select(entries).where(is_settings)).all():
        stored = json.loads(row.document)
        settings = {name: value for name, value in stored.items() if name != "follow_up"}
        if settings.get("recover_calls") == "eager":
            settings["recover_calls"] = "all"
        if settings != stored:
            this_row = sa.and_(is_settings, entries.c.app == row.app, entries.c.version == row.version)
            connection.execute(sa.update(entries).where(this_row).values(document=json.dumps(settings)))
