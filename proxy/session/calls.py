"""A call with its verdict, and a turn of such calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from proxy.dialects.neutral import Turn
from proxy.dialects.offers import OfferedTool
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import Call, Fault, Repair, Verdict
from tool_registry.tool import Condition, Mode, Policy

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
    def needs_another_tool(self) -> bool:
        return not self.passes and (self.tool is None or self.is_ruled_out)

    @property
    def may_be_left_out(self) -> bool:
        """Whether the model was told to do without it: for the request's limits, or until a look-up has run."""
        return any(fault.kind == "choice" or fault.is_about_history for fault in self.verdict.faults)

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

    def has_tool_of(self, other: "CheckedCall") -> bool:
        return self.tool == other.tool and self.name == other.name

    def with_repair(self, repair: Repair) -> "CheckedCall":
        return replace(self, verdict=replace(self.verdict, repairs=[repair, *self.verdict.repairs]))

    def with_fault(self, fault: Fault) -> "CheckedCall":
        return replace(self, verdict=replace(self.verdict, faults=[*self.verdict.faults, fault]))

    def as_delivered(self) -> Call:
        call, verdict = self.call, self.verdict
        if self.mode != "enforce" or not verdict.repairs:
            return call
        namespace = self.tool.namespace if self.tool and self.tool.namespace else call.namespace
        arguments = verdict.readable if self.delivers_repairs else None
        call = replace(call, id=self.new_id or call.id, name=self.name, namespace=namespace)
        return replace(call, arguments=arguments or call.arguments, custom_input=self.custom_input)


class Doubt(NamedTuple):
    """What the question about a turn's markup has to mention, so that it is true."""

    is_copied: bool = False
    have_run: tuple[str, ...] = ()
    """The tools of those calls that already have a result."""


@dataclass(frozen=True, eq=False, slots=True)
class CheckedTurn:
    """`text` is the turn's, less the markup of recovered calls. `observed` are calls that stay text."""

    turn: Turn
    text: str
    calls: list[CheckedCall]
    hit_limit: bool = False
    observed: tuple[CheckedCall, ...] = ()
    doubt: Doubt | None = None
    """Set if its calls are markup that the model may only have quoted."""
    has_stalled: bool = False
    """A first turn that is empty, or that announces a call and has none."""
    successors: Mapping[int, int] = field(default_factory=dict)
    """In a retry: for the position of a call in the first turn, that of its new try."""
    differences: Sequence[tuple[int, Fault]] = ()
    """In a retry: how it differs from the first turn, by the position of its own call."""
    brings_new_calls: bool = False
    """In a retry: whether it has a call that the turn before it had no try at."""

    @property
    def is_doubted(self) -> bool:
        return self.doubt is not None

    @property
    def rejected(self) -> list[CheckedCall]:
        return [item for item in self.calls if not item.passes]

    @property
    def answer(self) -> CheckedCall | None:
        """A turn with an answer has no calls beside it."""
        return self.calls[0] if self.calls and self.calls[0].is_answer else None

    @property
    def tried_a_call(self) -> bool:
        """False for an answer, and for a stand-in that only says that a call is owed."""
        codes = {item.call.fault.code for item in self.calls if item.call.fault}
        return bool(self.calls) and not self.answer and codes.isdisjoint(("no-call", "stalled"))
