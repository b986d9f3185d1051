"""What checking a call finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from proxy.core.model.claims import Approval, Charge
from tool_registry.conditions import Condition
from tool_registry.values import Path

Kind = Literal[
    "syntax",
    "type",
    "enum",
    "name",
    "structure",
    "missing",
    "extra",
    "range",
    "format",
    "rule",
    "truncated",
    "leaked",
    "changed",
    "choice",
    "conflict",
    "stopped-short",
    "empty",
]
Outcome = Literal["valid", "repaired", "reprompted", "withdrawn", "exhausted", "unchecked", "invalid", "denied", "held"]
STOPPED: tuple[Outcome, ...] = ("denied", "held")
"""By a policy, with no second try."""

MAX_ARGUMENT_BYTES = 8 * 2**20
MAX_CALLS = 256
STRICT_NULL = "strict-null"
FILLED_IN = ("default", "default-expr")
"""The repairs that add a value, which is then not the model's word."""


class Repair(NamedTuple):
    """`field` is the dotted path with indexes and the keys of maps as `*`, so it holds no value."""

    name: str
    kind: Kind
    path: Path = ()
    field: str = ""


class Fault(NamedTuple):
    """`code` picks the wording, and `detail` fills it in. `path`, `detail` and `sent` may hold the model's values."""

    kind: Kind
    code: str
    path: Path = ()
    detail: str = ""
    sent: str | None = None
    field: str = ""
    rule: Condition | None = None
    """The one that is broken."""
    denies: bool = False
    cause: str = ""
    """Why the rule could not be evaluated. That is for the model and the developer, and never for the app's user."""
    hint: str = ""
    """The field's description, where the model is to be told it."""

    @property
    def is_about_history(self) -> bool:
        return self.rule is not None and self.rule.reads_history


class RuleResult(NamedTuple):
    """What came of a rule that applied to a call. A broken rule in shadow leaves nothing but this."""

    rule: Condition
    held: bool
    kind: Kind = "rule"
    faults: Sequence[Fault] = ()
    """Why a person has to approve the call. They are no faults of the verdict, so the model never hears of them."""
    approval: Approval | None = None


Findings = list[Repair | Fault | RuleResult]

CONFIRMABLE = frozenset(("changed", "left-out", "added", "call-left-out", "extra-call"))
"""The codes of a retry's differences that go out if the model sends them again."""

CUT_OFF = Fault("truncated", "cut-off")
STALLED = Fault("empty", "stalled")
STOPPED_SHORT = Fault("stopped-short", "stopped-short")
ALREADY_RUN = Fault("changed", "already-run")
NO_CALL = Fault("choice", "no-call")
NO_CALLS = Fault("choice", "no-calls")
TOO_COSTLY = Fault("range", "too-costly")
TOO_LARGE = Fault("range", "too-large", detail="8 MiB")
TOO_MANY = Fault("range", "too-many-calls", detail=str(MAX_CALLS))


def faults_in(findings: Findings) -> list[Fault]:
    return [finding for finding in findings if isinstance(finding, Fault)]


def repairs_in(findings: Findings) -> list[Repair]:
    return [finding for finding in findings if isinstance(finding, Repair)]


def results_in(findings: Findings) -> list[RuleResult]:
    return [finding for finding in findings if isinstance(finding, RuleResult)]


@dataclass(slots=True)
class Verdict:
    """`arguments` is what the app may get, unless there are faults."""

    arguments: str
    repairs: list[Repair] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    schema_problem: str | None = None
    """Why some or all of the schema was not applied."""
    checked: bool = True
    """False if no schema was applied, because there is none that is ours to apply."""
    partly_repaired: str | None = None
    """Where faults remain in arguments that could be read: those arguments, with their sure repairs."""
    custom_input: str | None = None
    """The text that a custom tool was meant to get, where the model put it into JSON."""
    is_faithful: bool = False
    """`partly_repaired` holds nothing that the model did not say, so an agent may get it. Set only for an agent."""
    rules: list[RuleResult] = field(default_factory=list)
    charges: Sequence[Charge] = ()
    """What the call takes of its limits, if it goes out."""
    instance: Any = None
    """What the tool's Pydantic model has made of the arguments."""

    def with_findings(self, findings: Findings) -> Self:
        """With what later rules have found."""
        faults = self.faults + faults_in(findings)
        partly_repaired = self.repaired if faults else None
        return replace(self, faults=faults, rules=self.rules + results_in(findings), partly_repaired=partly_repaired)

    @property
    def awaited(self) -> list[RuleResult]:
        """The broken rules that a person may lift, and has not."""
        broken = [result for result in self.rules if result.rule.asks_approval and not result.held]
        return [result for result in broken if not (result.approval and result.approval.status == "approved")]

    @property
    def faults_of_values(self) -> list[Fault]:
        """The others are about the call's place in the conversation, and say nothing against its arguments."""
        return [fault for fault in self.faults if fault.kind not in ("changed", "leaked", "choice")]

    @property
    def repaired(self) -> str | None:
        """The arguments with their sure repairs, or None if they could not be read."""
        return self.partly_repaired if self.faults_of_values else self.arguments

    @property
    def outcome(self) -> Outcome:
        if any(fault.denies for fault in self.faults):
            return "denied"
        if self.faults:
            return "invalid"
        if self.rules and self.awaited:
            return "held"
        if any(repair.name != STRICT_NULL for repair in self.repairs):
            return "repaired"
        if not self.checked or self.schema_problem is not None:
            return "unchecked"
        return "valid"
