"""What a session has to tell once it is over. The metrics, the log and the journal listen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from propcache import cached_property

from proxy.dialects.neutral import Reply
from proxy.repair.findings import STRICT_NULL, Outcome
from proxy.session.calls import CheckedCall
from proxy.session.endings import CallSource, Ending
from proxy.session.reprompt import Told

_MAX_FINDINGS = 50
# Listeners run on the event loop, and one call may have had a repair for each of 200,000 items.
_MAX_REPAIRS_READ = 2000


class Origin(NamedTuple):
    """The request that an event belongs to. `journal` is its app's setting."""

    id: str
    app: str
    api: str
    model: str
    journal: str
    trace_id: str | None = None


class AttemptEnded(NamedTuple):
    origin: Origin
    is_retry: bool
    seconds: float
    tokens: int
    began: float
    """By `time.perf_counter`."""
    reply: Reply | None
    failure: str | None
    """Upstream's status or an error's code, if upstream let the attempt down."""
    retry_model: str | None
    """The model that was asked, if that was not the request's own."""


class ChecksEnded(NamedTuple):
    """Once for a request that had calls to check."""

    origin: Origin
    seconds: float
    began: float


class HealingEnded(NamedTuple):
    """Once for a request that went up healed. It `helped` if upstream took it."""

    origin: Origin
    healings: tuple[str, ...]
    helped: bool
    from_memory: bool


class Cost(NamedTuple):
    """What the whole request took, and one call's share of its re-prompts."""

    seconds: float
    tokens: int
    retry_seconds: float = 0
    retry_tokens: int = 0


class Finding(NamedTuple):
    """A fault or a repair, with nothing in it that a model wrote as a value."""

    attempt: int
    kind: str
    field: str
    name: str
    repaired: bool


class RuleEnded(NamedTuple):
    """`policy` is the name that the rule is registered under."""

    policy: str
    name: str
    in_shadow: bool
    held: bool

    @property
    def result(self) -> str:
        if self.held:
            return "held"
        return "broken_in_shadow" if self.in_shadow else "broken"

    @property
    def mode(self) -> str:
        return "shadow" if self.in_shadow else "enforce"


@dataclass(frozen=True)
class CallEnded:
    origin: Origin
    tries: tuple[CheckedCall, ...]
    outcome: Outcome
    attempts: int
    cost: Cost
    changed: tuple[str, ...] = ()
    """The fields that had no fault, and that the model changed and stood by."""
    healed: tuple[str, ...] = ()
    """The healings of the request."""
    ending: Ending = "delivered"
    source: CallSource = "first-reply"
    told: Sequence[Told] = ()
    """All that the model was told of the choice's calls."""
    instead: tuple[CheckedCall, ...] = ()
    """What the app got, if it did not get this call."""
    retry_model: str | None = None
    """The other model that got the request's last retry."""
    upstream_failure: str | None = None
    """As `AttemptEnded.failure`, if that ended the call's retries."""

    @property
    def final_arguments(self) -> str:
        """Empty for a call that was lost."""
        was_lost = self.outcome in ("withdrawn", "exhausted", "invalid", "denied")
        return "" if was_lost else self.tries[-1].verdict.arguments

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for number, item in enumerate(self.tries, 1) for finding in _findings_in(item, number)]

    @cached_property
    def rules(self) -> list[RuleEnded]:
        """Those that applied, each once. A rule is broken if any try broke it."""
        held: dict[tuple[str, str, bool], bool] = {}
        for item in self.tries:
            for result in item.verdict.rules:
                key = (result.rule.policy, result.rule.name, result.rule.is_shadow or item.mode != "enforce")
                held[key] = result.held and held.get(key, True)
        return [RuleEnded(*key, was_held) for key, was_held in held.items()]

    @property
    def broken_rules(self) -> list[RuleEnded]:
        return [rule for rule in self.rules if not rule.held]

    @property
    def conflicts(self) -> list[str]:
        """The fields on which the request's schema and a registered one contradict each other."""
        return [finding.field for finding in self.findings if finding.kind == "conflict"]

    @property
    def applied_repairs(self) -> list[Finding]:
        """Those of the attempt that stood. A rejected call's repairs went nowhere."""
        last = self.tries[-1]
        if self.outcome not in ("repaired", "reprompted") and not (last.is_left_to_agent and last.delivers_repairs):
            return []
        return [finding for finding in self.findings if finding.repaired and finding.attempt == len(self.tries)]


class Listener:
    def attempt_ended(self, event: AttemptEnded) -> None:
        pass

    def healing_ended(self, event: HealingEnded) -> None:
        pass

    def checks_ended(self, event: ChecksEnded) -> None:
        pass

    def call_ended(self, event: CallEnded) -> None:
        pass

    def later_call_ended(self, event: CallEnded) -> None:
        """A call that the first reply had no try at went out, or was denied. It belongs in no failure rate."""


class Ended(NamedTuple):
    """All the events of one session."""

    attempts: list[AttemptEnded]
    checks: ChecksEnded | None
    calls: list[CallEnded]
    healing: HealingEnded | None = None
    later_calls: tuple[CallEnded, ...] = ()
    is_recorded: bool = False
    """The journal has the calls already."""

    def tell(self, listener: Listener) -> None:
        for attempt in self.attempts:
            listener.attempt_ended(attempt)
        if self.healing:
            listener.healing_ended(self.healing)
        if self.checks:
            listener.checks_ended(self.checks)
        for call in self.calls:
            listener.call_ended(call)
        for call in self.later_calls:
            listener.later_call_ended(call)


def _findings_in(item: CheckedCall, attempt: int) -> list[Finding]:
    verdict = item.verdict
    if not verdict.faults and not verdict.repairs:
        return []
    faults = [Finding(attempt, fault.kind, fault.field, fault.code, False) for fault in verdict.faults]
    read = verdict.repairs[:_MAX_REPAIRS_READ]
    repairs = [Finding(attempt, r.kind, r.field, r.name, True) for r in read if r.name != STRICT_NULL]
    return list(dict.fromkeys(faults + repairs))[:_MAX_FINDINGS]
