"""The journal of calls and its hourly sums."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names.split()]


def _hourly_key() -> list[sa.Column[Any]]:
    return [
        *_columns(sa.Integer, "hour", primary_key=True, autoincrement=False),
        *_columns(sa.Text, "app tool", primary_key=True),
        *_columns(sa.Integer, "tool_version", primary_key=True, autoincrement=False),
        *_columns(sa.Text, "model", primary_key=True),
    ]


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_columns(sa.Text, "request_id", index=True),
        *_columns(sa.Double, "at", index=True),
        *_columns(sa.Text, "app api model tool mode outcome"),
        *_columns(sa.Integer, "tool_version attempts"),
        *_columns(sa.BigInteger, "tokens retry_tokens"),
        *_columns(sa.Double, "seconds retry_seconds"),
        *_columns(sa.Text, "faults repairs"),
        sa.Column("arguments", sa.Text),
        sa.Column("schema_digest", sa.Text),
    )
    kept = sa.text("schema_digest IS NOT NULL")
    op.create_index("ix_calls_rejected", "calls", ["tool", "outcome", "id"], sqlite_where=kept, postgresql_where=kept)
    op.create_index("ix_calls_filters", "calls", ["id", "at", "app", "api", "model", "tool", "mode", "outcome"])
    op.create_table(
        "offered_schemas",
        *_columns(sa.Text, "digest", primary_key=True),
        *_columns(sa.Text, "document"),
        *_columns(sa.Double, "seen_at"),
    )
    op.create_table(
        "call_counts",
        *_hourly_key(),
        *_columns(
            sa.BigInteger, "valid repaired reprompted withdrawn exhausted unchecked invalid retries retry_tokens"
        ),
        *_columns(sa.Double, "retry_seconds"),
    )
    op.create_table(
        "fault_counts",
        *_hourly_key(),
        *_columns(sa.Text, "field kind", primary_key=True),
        *_columns(sa.BigInteger, "repaired reprompted lost invalid"),
    )
