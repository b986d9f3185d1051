"""The secret that signs an app's requests, where no setting gives one. It is made when it is first needed."""

import base64
import secrets

from sqlalchemy import select

from tool_registry.storage.database import Database
from tool_registry.storage.tables import signing_secrets as table


def stored_secret(database: Database, app: str) -> str:
    fresh = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    with database.write() as connection:
        connection.execute(database.upsert(table).values(app=app, secret=fresh).on_conflict_do_nothing())
        secret: str = connection.execute(select(table.c.secret).where(table.c.app == app)).scalar_one()
    return secret
