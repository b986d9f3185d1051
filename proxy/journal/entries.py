"""One checked call, as the journal keeps it."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from proxy.loop.examining import Checked
from proxy.repair.feedback import describe
from proxy.repair.findings import Outcome

MAX_KEPT_CHARACTERS = 64 * 1024


class JournalFinding(NamedTuple):
    """A fault or a repair, with nothing in it that a model wrote as a value. `counted_as` is its field, capped."""

    attempt: int
    kind: str
    field: str
    counted_as: str
    name: str
    repaired: bool


@dataclass(slots=True)
class JournalEntry:
    """`counted_as` is the tool and the model, capped. `arguments` and `schema` need `--journal values`."""

    request_id: str
    at: float
    app: str
    api: str
    model: str
    tool: str
    tool_version: int
    mode: str
    outcome: Outcome
    attempts: int
    tokens: int
    retry_tokens: int
    seconds: float
    retry_seconds: float
    findings: list[JournalFinding]
    counted_as: tuple[str, str]
    arguments: str | None = None
    schema: bytes | None = None

    @property
    def applied_repairs(self) -> list[JournalFinding]:
        """Those of the attempt that stood. A rejected call's repairs went nowhere."""
        if not self.findings or self.outcome not in ("repaired", "reprompted"):
            return []
        rejected = {finding.attempt for finding in self.findings if not finding.repaired}
        return [finding for finding in self.findings if finding.attempt not in rejected]


def attempts_with_values(tries: list[Checked]) -> str:
    return json.dumps(
        [
            {
                "name": item.call.name[:256],
                "raw": item.call.arguments[:MAX_KEPT_CHARACTERS],
                "final": None if item.verdict.faults else item.verdict.arguments[:MAX_KEPT_CHARACTERS],
                "shortened": max(len(item.call.arguments), len(item.verdict.arguments)) > MAX_KEPT_CHARACTERS,
                "untyped": sorted(item.call.untyped),
                "faults": [
                    {"path": list(fault.path), "kind": fault.kind, "message": describe(fault)}
                    for fault in item.verdict.faults[:10]
                ],
            }
            for item in tries
        ]
    )
