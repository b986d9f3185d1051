"""One call over all the attempts: its tries, and which of them the next is held to."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from proxy.repair.differences import Change
from proxy.repair.findings import Outcome
from proxy.session.calls import CheckedCall
from tool_registry.values import Path, identity


class Changed(NamedTuple):
    """A field that had no fault, and that the model changed and stood by. `field` is the path with no values in it."""

    path: Path
    field: str


@dataclass(eq=False, slots=True)
class CallHistory:
    """One call that the model wants to make, and each of its tries at it."""

    tries: list[CheckedCall]
    turns: set[int]
    """The replies that it came in, counted from 0."""
    baseline: CheckedCall = field(init=False)
    """The try whose faultless fields must stay."""
    told: set[tuple[Path, Hashable]] = field(default_factory=set)
    """The changes to those fields that the model has been asked about."""
    changed: list[Changed] = field(default_factory=list)
    attempts: int = 1
    outcome: Outcome | None = None

    def __post_init__(self) -> None:
        self.baseline = self.tries[0]

    @property
    def last(self) -> CheckedCall:
        return self.tries[-1]

    @property
    def from_first_turn(self) -> bool:
        return 0 in self.turns

    @property
    def is_enforced(self) -> bool:
        """A retry may turn a call to an unknown tool into one to a tool in shadow mode."""
        return self.tries[0].mode == "enforce" or self.last.mode == "enforce"

    @property
    def was_held(self) -> bool:
        """Whether it was accepted in an earlier reply than the last that it came in."""
        if len(self.turns) > len(self.tries):
            return True
        return any(item.passes for item in self.tries[:-1])

    @property
    def takes_any_tool(self) -> bool:
        baseline = self.baseline
        return not baseline.passes and (baseline.tool is None or baseline.stands_for_reply or baseline.is_ruled_out)

    @property
    def outcome_if_delivered(self) -> Outcome:
        return self.last.verdict.outcome if self.attempts == 1 and len(self.tries) == 1 else "reprompted"

    def was_told(self, change: Change) -> bool:
        return (change.path, identity(change.now)) in self.told

    def question(self, item: CheckedCall, changes: list[Change]) -> None:
        self.tries.append(item)
        self.told = {(change.path, identity(change.now)) for change in changes}

    def accept(self, item: CheckedCall, changed: list[Changed]) -> None:
        """Takes the try as the model's word, though it may still have faults of its own."""
        self.tries.append(item)
        self.changed += changed
        if self._is_outdone_by(item):
            self.baseline = item
            self.told = set()

    def revise(self, item: CheckedCall, *, is_new_try: bool) -> None:
        """Gives the last try, which was accepted, another verdict."""
        if self.baseline is self.last or not item.passes:
            self.baseline = item
        if not is_new_try:
            self.tries.pop()
        self.tries.append(item)

    def _is_outdone_by(self, item: CheckedCall) -> bool:
        baseline = self.baseline
        if baseline.stands_for_reply or baseline.is_ruled_out or item.passes:
            return True
        # Until a call to another tool passes, it may be a mere detour from the unknown one.
        return baseline.tool is not None and item.verdict.readable is not None
