"""The tables as they are today. `migrations/` brings a database to this state."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()

# One row. Every write to the registry updates it first, which puts writers in a queue on either database.
registry_clock = Table(
    "registry_clock", metadata, Column("revision", BigInteger, primary_key=True, autoincrement=False)
)

# Append-only. An app's own settings are the entry whose name is empty; a null document is a deletion.
registry_entries = Table(
    "registry_entries",
    metadata,
    Column("app", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("document", Text),
    Column("created_at", Double, nullable=False),
    Column("author", Text),
    # As its author wrote it, with comments, where that says more than the document.
    Column("text", Text),
)

notes = Table(
    "notes",
    metadata,
    Column("key", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
)

_RECHECKABLE = text("schema_digest IS NOT NULL")
_RULED = text("rules IS NOT NULL")
_TRACED = text("trace_id IS NOT NULL")
# A query gets the index of such calls only if it says this in the same words.
HAS_FINDINGS = text("(faults != '[]' OR repairs != '[]')")
_FILTERED = (
    *("id", "at", "app", "api", "model", "tool", "mode", "outcome"),
    *("tool_version", "attempts", "answer", "source", "counted_tool", "counted_model"),
)

calls = Table(
    "calls",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("request_id", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("app", Text, nullable=False),
    Column("api", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("tool_version", Integer, nullable=False),
    Column("mode", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("retry_tokens", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("retry_seconds", Double, nullable=False),
    Column("faults", Text, nullable=False),
    Column("repairs", Text, nullable=False),
    Column("arguments", Text),
    Column("schema_digest", Text),
    # A JSON object of what only some calls have, such as `changed`.
    Column("details", Text),
    Column("trace_id", Text),
    # These are null for most calls. True for a structured answer; how a call came that no first reply had;
    # and the capped labels, where the hourly sums count the call under those.
    Column("answer", Boolean),
    Column("source", Text),
    Column("counted_tool", Text),
    Column("counted_model", Text),
    # What came of each rule that applied.
    Column("rules", Text),
    # One row of each request says what came of it as a whole, and which tools it offered.
    Column("turn", Text),
    Column("tool_set", Text),
    # Of the schema in the request.
    Column("schema_version", Text),
    Index("ix_calls_rules", "id", "at", "app", "rules", sqlite_where=_RULED, postgresql_where=_RULED),
    Index("ix_calls_trace", "trace_id", "id", sqlite_where=_TRACED, postgresql_where=_TRACED),
    Index("ix_calls_rejected", "tool", "outcome", "id", sqlite_where=_RECHECKABLE, postgresql_where=_RECHECKABLE),
    # A filter that few calls match reads this through, and not the far larger rows.
    Index("ix_calls_filters", *_FILTERED, "turn", "tool_set", "schema_version"),
    Index("ix_calls_findings", *_FILTERED, sqlite_where=HAS_FINDINGS, postgresql_where=HAS_FINDINGS),
)

# The schemas that requests offered, so that journalled calls can be checked again.
offered_schemas = Table(
    "offered_schemas",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("document", Text, nullable=False),
    Column("seen_at", Double, nullable=False),
)

# Each is a JSON object of the names of tools that were offered together, with the versions of their schemas.
tool_sets = Table(
    "tool_sets",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("members", Text, nullable=False),
    Column("seen_at", Double, nullable=False),
)

_OUTCOMES = ("valid", "repaired", "reprompted", "withdrawn", "exhausted", "unchecked", "invalid")
# `watched` are the calls for which the next four are known. A release before them counted none.
_LATER = ("watched", "failed", "repeated", "retried", "unreported", "shadow_repaired", "shadow_denied", "shadow_held")

# Hourly sums of `calls`, so that statistics cost the same however many calls there were.
call_counts = Table(
    "call_counts",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),
    Column("app", Text, primary_key=True),
    Column("tool", Text, primary_key=True),
    Column("tool_version", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in _OUTCOMES),
    *(Column(name, BigInteger, nullable=False, server_default="0") for name in ("denied", "held", *_LATER)),
    Column("retries", BigInteger, nullable=False),
    Column("retry_tokens", BigInteger, nullable=False),
    Column("retry_seconds", Double, nullable=False),
)

schema_counts = Table(
    "schema_counts",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, primary_key=True) for name in ("app", "tool", "schema_version", "model")),
    *(Column(name, BigInteger, nullable=False) for name in (*_OUTCOMES, "denied", "held", *_LATER)),
    *(Column(name, BigInteger, nullable=False) for name in ("retries", "retry_tokens")),
    Column("retry_seconds", Double, nullable=False),
)

turn_counts = Table(
    "turn_counts",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, primary_key=True) for name in ("app", "model", "tool_set", "result")),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("turns", "stopped_short", "reprompted", "reprompts", "recovered")
    ),
)

fault_counts = Table(
    "fault_counts",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),
    Column("app", Text, primary_key=True),
    Column("tool", Text, primary_key=True),
    Column("tool_version", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, primary_key=True),
    Column("field", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("repaired", "reprompted", "lost", "invalid")),
    Column("denied", BigInteger, nullable=False, server_default="0"),
)

# `policy` is the name that the rule is registered under, which may match many a `tool`.
rule_counts = Table(
    "rule_counts",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, primary_key=True) for name in ("app", "tool", "model", "policy", "rule")),
    *(Column(name, BigInteger, nullable=False) for name in ("held", "broken", "broken_in_shadow")),
)

# `subject` stands for the rule, the call and the caller. `details` is a JSON object of what a person is shown.
approvals = Table(
    "approvals",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("id", "app", "subject", "status", "request_id")),
    *(Column(name, Double, nullable=False) for name in ("created_at", "expires_at")),
    *(Column(name, Double) for name in ("decided_at", "used_at")),
    *(Column(name, Text) for name in ("decided_by", "note", "used_by")),
    Column("details", Text, nullable=False),
    Index("ix_approvals_id", "id", unique=True),
    Index("ix_approvals_subject", "subject"),
    Index("ix_approvals_status", "status", "app", "expires_at"),
    Index("ix_approvals_used_by", "used_by"),
)

# `meter` is a digest of the app, the policy and what is added up; `account` is one of those and whose share it is.
limit_entries = Table(
    "limit_entries",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("app", "meter", "account", "policy", "per")),
    *(Column(name, Text, nullable=False) for name in ("amount", "tool", "request_id")),
    *(Column(name, Double, nullable=False) for name in ("at", "kept_until")),
    Column("released_at", Double),
    Column("released_by", Text),
    Index("ix_limit_entries_account", "account", "at", "released_at", "amount"),
    Index("ix_limit_entries_meter", "meter", "at"),
    Index("ix_limit_entries_request_id", "request_id"),
    Index("ix_limit_entries_kept_until", "kept_until"),
    # Or a new entry could take the id of one that was given back, and be released in its place.
    sqlite_autoincrement=True,
)

signing_secrets = Table(
    "signing_secrets", metadata, Column("app", Text, primary_key=True), Column("secret", Text, nullable=False)
)
