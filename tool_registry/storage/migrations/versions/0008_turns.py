"""Turns, what came of calls once they ran, the schemas of requests by version, and a tool's text as it was written."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_OUTCOMES = ("valid", "repaired", "reprompted", "withdrawn", "exhausted", "unchecked", "invalid", "denied", "held")
_IN_SHADOW = ("repaired", "denied", "held")
_ADDED = ("watched", "failed", "repeated", "retried", "unreported", *(f"shadow_{name}" for name in _IN_SHADOW))


def upgrade() -> None:
    op.add_column("registry_entries", sa.Column("text", sa.Text))
    added = ["turn", "tool_set", "schema_version"]
    for name in added:
        op.add_column("calls", sa.Column(name, sa.Text))
    columns = [
        *("id", "at", "app", "api", "model", "tool", "mode", "outcome"),
        *("tool_version", "attempts", "answer", "source", "counted_tool", "counted_model"),
    ]
    op.drop_index("ix_calls_filters", "calls")
    op.create_index("ix_calls_filters", "calls", [*columns, *added])

    for name in _ADDED:
        op.add_column("call_counts", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    _count_shadow_outcomes()
    op.create_table(
        "schema_counts",
        sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("app", "tool", "schema_version", "model")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in (*_OUTCOMES, *_ADDED, "retries", "retry_tokens")),
        sa.Column("retry_seconds", sa.Double, nullable=False),
    )
    amounts = ("turns", "stopped_short", "reprompted", "reprompts", "recovered")
    op.create_table(
        "turn_counts",
        sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("app", "model", "tool_set", "result")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in amounts),
    )
    op.create_table(
        "tool_sets",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("members", sa.Text, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )


def _count_shadow_outcomes() -> None:
    """The sums did not tell the modes apart, but the calls do."""
    connection = op.get_bind()
    hour = "CAST(at / 3600 AS INTEGER)" if connection.dialect.name == "sqlite" else "FLOOR(at / 3600)"
    for outcome in _IN_SHADOW:
        found = sa.text(
            f"SELECT {hour}, app, COALESCE(counted_tool, tool), answer, tool_version, COALESCE(counted_model, model),"
            " COUNT(*) FROM calls WHERE mode = 'shadow' AND outcome = :outcome"
            " AND (source IS NULL OR outcome != 'repaired') GROUP BY 1, 2, 3, 4, 5, 6"
        )
        update = sa.text(
            f"UPDATE call_counts SET shadow_{outcome} = :count"
            " WHERE hour = :hour AND app = :app AND tool = :tool AND tool_version = :version AND model = :model"
        )
        for at, app, tool, is_answer, version, model, count in connection.execute(found, {"outcome": outcome}).all():
            key = {"hour": int(at), "app": app, "tool": tool + "\tanswer" * bool(is_answer), "version": version}
            connection.execute(update, key | {"model": model, "count": count})
