"""A call with its verdict, a turn of such calls, and one call's history over the attempts."""

from dataclasses import dataclass, field, replace

from proxy.dialects.neutral import Turn
from proxy.dialects.offers import OfferedTool
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import Call, Fault, Outcome, Verdict
from tool_registry.tool import Mode, Policy

_NO_POLICY = Policy()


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

    @property
    def passes(self) -> bool:
        return not self.verdict.faults or self.mode != "enforce"

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else self.call.name

    @property
    def policy(self) -> Policy:
        return self.spec.policy if self.spec else _NO_POLICY

    @property
    def stands_for_reply(self) -> bool:
        """Whether this is no call, but marks a reply that was wrong as a whole and may have held any calls."""
        return self.call.fault is not None and not self.call.leaked

    def with_faults(self, faults: list[Fault]) -> "CheckedCall":
        return replace(self, verdict=replace(self.verdict, faults=faults))

    def as_delivered(self) -> Call:
        is_repaired = self.mode == "enforce" and self.verdict.repairs and not self.verdict.faults
        if not is_repaired:
            return self.call
        namespace = self.tool.namespace if self.tool else self.call.namespace
        return replace(self.call, name=self.name, namespace=namespace, arguments=self.verdict.arguments)


@dataclass(frozen=True, slots=True)
class CheckedTurn:
    """`text` is the turn's, less the markup of recovered calls. `observed` are calls that stay text."""

    turn: Turn
    text: str
    calls: list[CheckedCall]
    hit_limit: bool = False
    observed: tuple[CheckedCall, ...] = ()


@dataclass(eq=False, slots=True)
class CallHistory:
    """One call that the model wants to make, and each of its tries at it."""

    tries: list[CheckedCall] = field(default_factory=list)
    from_first_turn: bool = False
    attempts: int = 1
    outcome: Outcome | None = None

    @property
    def last(self) -> CheckedCall:
        return self.tries[-1]

    @property
    def tool(self) -> OfferedTool | None:
        """The tool that a correction must call. None if any may do."""
        first = self.tries[0]
        return None if first.stands_for_reply else first.tool

    @property
    def outcome_if_delivered(self) -> Outcome:
        return self.last.verdict.outcome if self.attempts == 1 else "reprompted"
