"""The healings, by the names that the reply, the log, the journal and the metrics use."""

from enum import StrEnum


class Healing(StrEnum):
    PAST_ARGUMENTS = "past-arguments"
    LATE_RESULT = "late-result"
    ORPHAN_RESULT = "orphan-result"
    MISSING_RESULT = "missing-result"
    TURN_AFTER_RESULT = "turn-after-result"
    MISSING_REASONING = "missing-reasoning"
    MISSING_THINKING = "missing-thinking"
    CUSTOM_HISTORY = "custom-history"
    SCHEMA_PATTERN = "schema-pattern"
    SCHEMA_BOUND = "schema-bound"
    SCHEMA_ITEMS = "schema-items"
    SCHEMA_ROOT = "schema-root"
    FLAT_NAMESPACE = "flat-namespace"


Healings = frozenset[Healing]

# A server names only the first fault that it meets, and there is only one more request. So like faults go together.
OF_RESULTS = frozenset({Healing.LATE_RESULT, Healing.ORPHAN_RESULT, Healing.MISSING_RESULT})
BROKEN_HISTORY = OF_RESULTS | {Healing.PAST_ARGUMENTS}
GRAMMAR = frozenset({Healing.SCHEMA_PATTERN, Healing.SCHEMA_BOUND})
SHAPE = frozenset({Healing.SCHEMA_ITEMS, Healing.SCHEMA_ROOT})
NAMESPACES = frozenset({Healing.FLAT_NAMESPACE})
OF_TOOLS = GRAMMAR | SHAPE | NAMESPACES
