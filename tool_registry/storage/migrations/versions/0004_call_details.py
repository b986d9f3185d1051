"""What the journal keeps of a call beyond its faults and repairs, and who wrote each version."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_filters()
    op.add_column("registry_entries", sa.Column("author", sa.Text))
    op.add_column("calls", sa.Column("details", sa.Text))
    op.add_column("calls", sa.Column("trace_id", sa.Text))
    traced = sa.text("trace_id IS NOT NULL")
    op.create_index("ix_calls_trace", "calls", ["trace_id", "id"], sqlite_where=traced, postgresql_where=traced)
    op.add_column("call_counts", sa.Column("denied", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "rule_counts",
        sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("app", "tool", "model", "policy", "rule")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("held", "broken", "broken_in_shadow")),
    )


def _add_filters() -> None:
    op.add_column("fault_counts", sa.Column("denied", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("calls", sa.Column("answer", sa.Boolean))
    for name in ("source", "counted_tool", "counted_model", "rules"):
        op.add_column("calls", sa.Column(name, sa.Text))
    columns = [
        *("id", "at", "app", "api", "model", "tool", "mode", "outcome"),
        *("tool_version", "attempts", "answer", "source", "counted_tool", "counted_model"),
    ]
    op.drop_index("ix_calls_filters", "calls")
    op.create_index("ix_calls_filters", "calls", columns)
    found = sa.text("(faults != '[]' OR repairs != '[]')")
    op.create_index("ix_calls_findings", "calls", columns, sqlite_where=found, postgresql_where=found)
    ruled = sa.text("rules IS NOT NULL")
    op.create_index("ix_calls_rules", "calls", ["id", "at", "app", "rules"], sqlite_where=ruled, postgresql_where=ruled)
