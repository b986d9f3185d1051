"""What the journal keeps of a call beyond its faults and repairs, and who wrote each version."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("registry_entries", sa.Column("author", sa.Text))
    op.add_column("calls", sa.Column("details", sa.Text))
    op.add_column("calls", sa.Column("trace_id", sa.Text))
    traced = sa.text("trace_id IS NOT NULL")
    op.create_index("ix_calls_trace", "calls", ["trace_id", "id"], sqlite_where=traced, postgresql_where=traced)
