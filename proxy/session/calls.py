"""A call with its verdict, a turn of such calls, and one call's history over the attempts."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from proxy.dialects.neutral import Turn
from proxy.dialects.offers import OfferedTool
from proxy.repair.contract import ToolSpec
from proxy.repair.differences import Change
from proxy.repair.findings import Call, Fault, Outcome, Repair, Verdict
from tool_registry.spelling import fold_tool_name
from tool_registry.tool import Condition, Mode, Policy
from tool_registry.values import Path, identity

_NO_POLICY = Policy()
_OPAQUE_INPUTS = ("custom", "input", "operation", "action")


@dataclass(frozen=True, eq=False, slots=True)
class CheckedCall:
    """`call` is as the model sent it. `tool` is None if it names no offered tool, and `spec` if it has no schema."""

    call: Call
    verdict: Verdict
    mode: Mode
    tool: OfferedTool | None = None
    spec: ToolSpec | None = None
    version: int = 0
    """Of the registered tool."""
    is_left_to_agent: bool = False
    """It goes out with its faults, for the agent to answer."""
    new_id: str | None = None

    @property
    def passes(self) -> bool:
        return not self.verdict.faults or self.mode != "enforce" or self.is_left_to_agent

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else self.call.name

    @property
    def custom_input(self) -> str | None:
        return self.call.custom_input if self.verdict.custom_input is None else self.verdict.custom_input

    @property
    def policy(self) -> Policy:
        return self.spec.policy if self.spec else _NO_POLICY

    @property
    def conditions(self) -> list[Condition]:
        return self.spec.tool.conditions if self.spec and self.spec.tool else []

    @property
    def has_conflict(self) -> bool:
        """Whether its tool's schemas contradict each other, so that no retry could put it right."""
        return any(fault.kind == "conflict" for fault in self.verdict.faults)

    @property
    def stands_for_reply(self) -> bool:
        """Whether this is no call, but marks a reply that was wrong as a whole and may have held any calls."""
        return self.call.fault is not None and not self.call.leaked

    @property
    def is_ruled_out(self) -> bool:
        """Whether `tool_choice` forbids it, so that no arguments could put it right."""
        return any(fault.code in ("not-chosen", "no-calls") for fault in self.verdict.faults)

    @property
    def is_answer(self) -> bool:
        return self.tool is not None and self.tool.is_answer

    @property
    def is_registered(self) -> bool:
        return self.spec is not None and self.spec.tool is not None

    @property
    def is_cut_at_once(self) -> bool:
        """Whether it has no arguments only because the reply broke off. An app would read them as `{}`."""
        return any(fault.kind == "truncated" for fault in self.verdict.faults) and not self.call.arguments.strip()

    @property
    def opaque_input(self) -> dict[str, Any]:
        return {key: self.call.wire[key] for key in _OPAQUE_INPUTS if key in self.call.wire}

    @property
    def delivers_repairs(self) -> bool:
        verdict = self.verdict
        return self.mode == "enforce" and bool(verdict.repairs) and (not verdict.faults or verdict.is_faithful)

    @property
    def applied_repairs(self) -> list[Repair]:
        """Where the arguments go out as they came, only the repairs of the call's name and form are made."""
        if self.delivers_repairs:
            return self.verdict.repairs
        return [repair for repair in self.verdict.repairs if repair.kind in ("name", "leaked") and not repair.path]

    def has_name_like(self, other: "CheckedCall") -> bool:
        """No ground for a repair, but a sign that the two are tries at one call."""
        own, others = fold_tool_name(self.name), fold_tool_name(other.name)
        return bool(own and others) and (own in others or others in own)

    def has_tool_of(self, other: "CheckedCall") -> bool:
        return self.tool == other.tool and self.name == other.name

    def with_repair(self, repair: Repair) -> "CheckedCall":
        return replace(self, verdict=replace(self.verdict, repairs=[repair, *self.verdict.repairs]))

    def with_fault(self, fault: Fault) -> "CheckedCall":
        return self.with_faults([*self.verdict.faults, fault])

    def with_faults(self, faults: list[Fault]) -> "CheckedCall":
        return replace(self, verdict=replace(self.verdict, faults=faults))

    def as_delivered(self) -> Call:
        call, verdict = self.call, self.verdict
        if self.mode != "enforce" or not verdict.repairs:
            return call
        namespace = self.tool.namespace if self.tool and self.tool.namespace else call.namespace
        arguments = verdict.readable if self.delivers_repairs else None
        call = replace(call, id=self.new_id or call.id, name=self.name, namespace=namespace)
        return replace(call, arguments=arguments or call.arguments, custom_input=self.custom_input)


@dataclass(frozen=True, eq=False, slots=True)
class CheckedTurn:
    """`text` is the turn's, less the markup of recovered calls. `observed` are calls that stay text."""

    turn: Turn
    text: str
    calls: list[CheckedCall]
    hit_limit: bool = False
    observed: tuple[CheckedCall, ...] = ()
    is_doubted: bool = False
    """Its calls are markup beside prose, which the model may only have quoted."""
    has_stalled: bool = False
    """A first turn that is empty, or that announces a call and has none."""
    is_ambiguous: bool = False
    """A retry whose calls can't be paired with the earlier ones."""

    @property
    def answer(self) -> CheckedCall | None:
        """A turn with an answer has no calls beside it."""
        return self.calls[0] if self.calls and self.calls[0].is_answer else None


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
