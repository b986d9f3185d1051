"""What came of each rule that applied to a call, as one short text that an index can hold and a query can search."""

from collections.abc import Sequence

from proxy.core.model.excerpts import printable
from proxy.records import RuleRecord

RESULTS = ("held", "broken", "broken_in_shadow")
# PostgreSQL refuses an index entry of more than 2,704 bytes.
_MAX_BYTES = 2000


def marks_of(rules: Sequence[RuleRecord], patterns: Sequence[str]) -> str:
    """A registration that applied by its pattern leaves a mark too, as if of a rule with no name."""
    broken_first = sorted(rules, key=lambda rule: rule.held)
    marks = "".join(mark(printable(rule.name), rule.result, rule.policy) for rule in broken_first)
    marks += "".join(mark("", "held", policy) for policy in patterns)
    return marks.encode()[:_MAX_BYTES].decode(errors="ignore")


def mark(rule: str, result: str, policy: str | None) -> str:
    """With no policy, the start of the mark."""
    start = f"\n{rule}\t{result}\t"
    return start if policy is None else f"{start}{policy}\t"
