"""One checked call, or a turn that had none, or what came of a call that ran, as the journal keeps it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from proxy.observe.labels import ToolSet
from proxy.records import RuleRecord
from proxy.turns import TurnRecord

# The sources of entries that are no call of their own.
OF_A_TURN, OF_A_RESULT = "turn", "result"


class JournalFinding(NamedTuple):
    """A fault or a repair, with nothing in it that a model wrote as a value. `counted_as` is its field, capped."""

    attempt: int
    kind: str
    field: str
    counted_as: str
    name: str
    repaired: bool


class JournalEntry(Struct):
    """`counted_as` is the tool and the model, capped. `arguments` and `schema` need `--journal values`."""

    request_id: str
    at: float
    app: str
    api: str
    model: str
    tool: str
    tool_version: int
    mode: str
    outcome: str
    attempts: int
    tokens: int
    retry_tokens: int
    seconds: float
    retry_seconds: float
    findings: list[JournalFinding]
    counted_as: tuple[str, str]
    arguments: str | None = None
    schema: bytes | None = None
    details: str | None = None
    """A JSON object."""
    trace_id: str | None = None
    rules: Sequence[RuleRecord] = ()
    answer: bool | None = None
    source: str | None = None
    """None for a call of a first reply. Of the others, only denied and held ones are counted."""
    schema_version: str | None = None
    is_cost_unreported: bool = False
    turn: TurnRecord | None = None
    """Only one entry of a request has this, and its `tool_set`."""
    tool_set: ToolSet | None = None
    patterns: Sequence[str] = ()
    """The registrations that applied to the call by their `match`."""
