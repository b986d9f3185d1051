"""What a turn holds once it is checked: its calls, or its answer, or else one fault of the whole reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from proxy.core.model.context import Terms
from proxy.core.model.contract import ToolSpec
from proxy.core.model.findings import NO_CALL, STALLED, STOPPED_SHORT, Fault, Repair, Verdict
from proxy.core.model.history import Results
from proxy.core.model.prompt import OfferedTool
from proxy.core.model.reply import Call, Turn
from tool_registry.conditions import Condition
from tool_registry.policy import Mode, Policy

_NO_POLICY = Policy()


@dataclass(eq=False, slots=True)
class Checked:
    """Anything that has a verdict. `sent` is what the model wrote, and `spec` is None if no schema judged that."""

    name: str
    sent: str
    verdict: Verdict
    terms: Terms
    mode: Mode
    """That of its terms, unless a limit on the whole reply overrules it."""
    tool: OfferedTool | None = None
    """None unless it names a tool that is offered or registered."""
    spec: ToolSpec | None = None
    is_left_to_agent: bool = False
    """It goes out with its faults, for the agent to answer."""

    @property
    def passes(self) -> bool:
        return not self.verdict.faults or self.mode != "enforce" or self.is_left_to_agent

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
    def is_ruled_out(self) -> bool:
        """Whether `tool_choice` forbids it, so that no arguments could put it right."""
        return any(fault.code in ("not-chosen", "no-calls") for fault in self.verdict.faults)

    @property
    def delivers_repairs(self) -> bool:
        verdict = self.verdict
        return self.mode == "enforce" and bool(verdict.repairs) and (not verdict.faults or verdict.is_faithful)

    @property
    def is_only_owed(self) -> bool:
        """Whether it stands for a call that the model did not even try."""
        return isinstance(self, FaultyReply) and self.verdict.faults[0] in (STALLED, STOPPED_SHORT, NO_CALL)

    def with_repair(self, repair: Repair) -> Self:
        return replace(self, verdict=replace(self.verdict, repairs=[repair, *self.verdict.repairs]))

    def with_fault(self, fault: Fault) -> Self:
        return replace(self, verdict=replace(self.verdict, faults=[*self.verdict.faults, fault]))

    def rejected_for(self, fault: Fault) -> Self:
        """For a fault that holds whatever the mode or profile: the reply waits as a whole."""
        return replace(self.with_fault(fault), mode="enforce", is_left_to_agent=False)


@dataclass(eq=False, slots=True, kw_only=True)
class CheckedCall(Checked):
    """`name` is its tool's, and `call` is as the model sent it."""

    call: Call
    new_id: str | None = None

    @property
    def custom_input(self) -> str | None:
        return self.call.custom_input if self.verdict.custom_input is None else self.verdict.custom_input

    @property
    def needs_another_tool(self) -> bool:
        return not self.passes and (self.tool is None or self.is_ruled_out)

    @property
    def is_cut_at_once(self) -> bool:
        """Whether it has no arguments only because the reply broke off. An app would read them as `{}`."""
        return any(fault.kind == "truncated" for fault in self.verdict.faults) and not self.sent.strip()

    def as_delivered(self) -> Call:
        call = self.call
        if self.mode != "enforce" or not self.verdict.repairs:
            return call
        repaired = self.verdict.repaired if self.delivers_repairs else None
        return replace(
            call,
            id=self.new_id or call.id,
            name=self.name,
            namespace=(self.tool and self.tool.namespace) or call.namespace,
            arguments=repaired or call.arguments,
            custom_input=self.custom_input,
        )


class CheckedAnswer(Checked):
    """A reply's text, where JSON was asked for. `name` is its schema's."""

    __slots__ = ()


class FaultyReply(Checked):
    """A reply that is wrong as a whole: it owes a call, or its calls could not be read. It never goes out."""

    __slots__ = ()


class Doubt(NamedTuple):
    """What the question about a turn's markup has to mention, so that it is true."""

    is_copied: bool = False
    have_run: tuple[str, ...] = ()
    """The tools of those calls that already have a result."""


@dataclass(eq=False, slots=True)
class CheckedTurn:
    """`text` is the turn's, less the markup of recovered calls. `observed` have a verdict too, but stay text."""

    turn: Turn
    text: str
    items: Sequence[Checked] = ()
    """Calls, or one answer, or one faulty reply."""
    hit_limit: bool = False
    observed: Sequence[Checked] = ()
    doubt: Doubt | None = None
    """Set if its calls are markup that the model may only have quoted."""
    results: Results = field(default_factory=Results)
    """If it has stalled, stops short or is doubted: what has run. No call `of_this_task` may answer our question."""
    successors: Mapping[int, int] = field(default_factory=dict)
    """In a retry: for the position of a call in the first turn, that of its new try."""
    differences: Sequence[tuple[int, Fault]] = ()
    """In a retry: how it differs from the first turn, by the position of its own call."""

    @property
    def rejected(self) -> list[Checked]:
        return [item for item in self.items if not item.passes]

    @property
    def calls(self) -> list[CheckedCall]:
        return [item for item in self.items if isinstance(item, CheckedCall)]

    @property
    def answer(self) -> CheckedAnswer | None:
        return self.items[0] if self.items and isinstance(self.items[0], CheckedAnswer) else None

    @property
    def fault(self) -> Fault | None:
        """Of the reply as a whole."""
        return self.items[0].verdict.faults[0] if self.items and isinstance(self.items[0], FaultyReply) else None

    @property
    def has_stalled(self) -> bool:
        """Whether it is empty, or has the finish reason of a call and no call."""
        return self.fault == STALLED

    @property
    def stops_short(self) -> bool:
        """Whether its words announce a call that it does not make."""
        return self.fault == STOPPED_SHORT

    @property
    def tried_a_call(self) -> bool:
        return bool(self.items) and not self.answer and not self.items[0].is_only_owed


def size_of(items: Sequence[Checked]) -> int:
    """For the budget of work on them."""
    size, schemas = 0, set()
    for item in items:
        size += len(item.sent)
        if item.spec and item.spec.schema not in schemas:
            schemas.add(item.spec.schema)
            size += len(item.spec.schema)
    return size
