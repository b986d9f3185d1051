"""The registry of tools and apps."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    clock = op.create_table(
        "registry_clock", sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    op.bulk_insert(clock, [{"revision": 0}])
    op.create_table(
        "registry_entries",
        sa.Column("app", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("document", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
    )
