"""Approvals, what limits have used, the secrets that sign requests, and a count of held calls."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    counter = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.add_column("call_counts", sa.Column("held", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "approvals",
        sa.Column("number", counter, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", "app", "subject", "status", "request_id")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("created_at", "expires_at")),
        *(sa.Column(name, sa.Double) for name in ("decided_at", "used_at")),
        *(sa.Column(name, sa.Text) for name in ("decided_by", "note", "used_by")),
        sa.Column("details", sa.Text, nullable=False),
        sa.Index("ix_approvals_id", "id", unique=True),
        sa.Index("ix_approvals_subject", "subject"),
        sa.Index("ix_approvals_status", "status", "app", "expires_at"),
        sa.Index("ix_approvals_used_by", "used_by"),
    )
    op.create_table(
        "limit_entries",
        sa.Column("id", counter, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("app", "meter", "account", "policy", "per")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("amount", "tool", "request_id")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("at", "kept_until")),
        sa.Column("released_at", sa.Double),
        sa.Column("released_by", sa.Text),
        sa.Index("ix_limit_entries_account", "account", "at", "released_at", "amount"),
        sa.Index("ix_limit_entries_meter", "meter", "at"),
        sa.Index("ix_limit_entries_request_id", "request_id"),
        sa.Index("ix_limit_entries_kept_until", "kept_until"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "signing_secrets", sa.Column("app", sa.Text, primary_key=True), sa.Column("secret", sa.Text, nullable=False)
    )
