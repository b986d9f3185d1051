"""What a request leaves behind. The metrics, the log, the journal and the traces read it once the client is served."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from msgspec import Struct

from proxy.core.check.results import Result
from proxy.core.decide.decisions import GONE_OUT, Ending
from proxy.core.decide.outcomes import CallEnd
from proxy.core.model.checked import Checked, CheckedAnswer
from proxy.core.model.excerpts import printable
from proxy.core.model.findings import STOPPED, STOPPED_SHORT, STRICT_NULL, RuleResult
from proxy.core.model.names import qualified
from proxy.core.model.prompt import OfferedTools
from proxy.core.model.reply import Turn
from tool_registry.apps import Registration
from tool_registry.policy import Limit

STREAM_ERROR = "upstream_error"
NO_CALL = "(no call)"
_MAX_FINDINGS = 50
# Records are read on the event loop, and one call may have had a repair for each of 200,000 items.
_MAX_REPAIRS_READ = 2000


class Origin(Struct):
    """The request that a record belongs to. `journal` is its app's setting."""

    id: str
    app: str
    api: str
    model: str
    journal: str
    trace_id: str | None = None
    mode: str = "enforce"
    offered: OfferedTools | None = None
    may_call: bool = False
    """Whether it offers tools, and does not forbid them."""
    results: Sequence[Result] = ()
    """Those that it brings of calls that came to nothing."""
    history_hash: int = 0
    """Only if it has such results."""
    registered: Mapping[str, Registration] = MappingProxyType({})


class AttemptRecord(Struct):
    began: float
    """By `time.perf_counter`."""
    seconds: float
    is_retry: bool = False
    failure: str | None = None
    """Upstream's status or an error's code, if upstream let the attempt down."""
    retry_model: str | None = None
    """The model that was asked, if that was not the request's own."""
    tokens: tuple[int, ...] = ()
    """Of the input and the output, if upstream counted them."""
    finishes: Sequence[str] = ()


class HealingRecord(NamedTuple):
    """Of a request that went up healed. It `helped` if upstream took it."""

    healings: tuple[str, ...]
    helped: bool
    from_memory: bool


class Finding(NamedTuple):
    """A fault or a repair, with nothing in it that a model wrote as a value."""

    attempt: int
    kind: str
    field: str
    name: str
    repaired: bool


class RuleRecord(NamedTuple):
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


class CallRecord(Struct):
    """One call, laid out flat."""

    end: CallEnd
    first: Checked
    """Its first try at a call, if it has one."""
    tool: str
    """Safe to print."""
    is_answer: bool
    findings: Sequence[Finding] = ()
    applied_repairs: Sequence[str] = ()
    """Those of the attempt that stood. A rejected call's repairs went nowhere."""
    conflicts: Sequence[str] = ()
    """The fields on which the request's schema and a registered one contradict each other."""
    rules: Sequence[RuleRecord] = ()
    """Those that applied, each once. A rule is broken if any try broke it."""
    broken_rules: Sequence[RuleRecord] = ()
    retry_seconds: float = 0
    retry_tokens: int = 0
    """Its share of the re-prompts."""
    is_cost_unreported: bool = False
    """Whether upstream left any of them uncounted."""
    retry_model: str | None = None
    upstream_failure: str | None = None
    """As `AttemptRecord.failure`, if that ended the call's retries."""

    @property
    def is_call(self) -> bool:
        return not self.first.is_only_owed

    @property
    def after_a_stop(self) -> str | None:
        """If one of its tries only announced a call, what came of asking about that."""
        end = self.end
        stop = next((item for item in end.tries if STOPPED_SHORT in item.verdict.faults), None)
        if stop is None:
            return None
        if end.ending in GONE_OUT:
            return "call"
        if end.tries[-1] is not stop:
            return "dropped"
        return "no-call" if any(told.item is stop for told in end.told) else "not-asked"

    @property
    def limits(self) -> list[RuleResult]:
        return [result for result in self.end.tries[-1].verdict.rules if isinstance(result.rule.test, Limit)]

    @property
    def final_arguments(self) -> str:
        """Empty for a call that was lost."""
        was_lost = self.end.outcome in ("withdrawn", "exhausted", "invalid", *STOPPED)
        return "" if was_lost else self.end.tries[-1].verdict.arguments


class RequestRecord(Struct):
    origin: Origin
    attempts: Sequence[AttemptRecord] = ()
    healing: HealingRecord | None = None
    was_checked: bool = True
    ends: Sequence[CallEnd] = ()
    began: float = 0
    seconds: float = 0
    checks_began: float = 0
    check_seconds: float = 0
    is_journalled: bool = False
    turns: Sequence[Turn] = ()
    """Of the first choice."""
    lost_as: Ending | None = None
    """If the client got no reply."""
    refused_with: str | None = None
    """Upstream's status or an error's code, for a request that was only forwarded."""

    @property
    def upstream_failure(self) -> str | None:
        return self.attempts[-1].failure if self.was_checked and self.attempts else self.refused_with

    def calls(self) -> list[CallRecord]:
        """Those of the first reply, and the later ones that went out or that a policy stopped."""
        calls, retried = [], []
        for end in self.ends:
            is_of_first_reply = end.source == "first-reply"
            if end.tries[0].mode == "off" or not (is_of_first_reply or end.ending in STOPPED or end.ending in GONE_OUT):
                continue
            call = _laid_out(end)
            calls.append(call)
            if end.outcome in ("exhausted", "reprompted", "withdrawn"):
                call.retry_model = self.attempts[-1].retry_model
            if end.outcome == "exhausted" or (end.outcome == "withdrawn" and end.attempts > 1):
                call.upstream_failure = self.attempts[-1].failure
            if end.attempts > 1 and is_of_first_reply:
                retried.append(call)

        for number, call in enumerate(retried):
            retries = [attempt for attempt in self.attempts if attempt.is_retry]
            call.retry_seconds = sum(retry.seconds for retry in retries) / len(retried)
            # In whole shares that add up.
            call.retry_tokens = (sum(sum(retry.tokens) for retry in retries) + number) // len(retried)
            call.is_cost_unreported = not all(any(retry.tokens) for retry in retries)
        return calls


def _laid_out(end: CallEnd) -> CallRecord:
    first, last = end.tries[0], end.tries[-1]
    is_plain = first is last and not (first.verdict.faults or first.verdict.repairs or first.verdict.rules)
    if not is_plain:
        first = next((item for item in end.tries if not item.is_only_owed), first)
    call = CallRecord(end, first, tool_name(first), isinstance(first, CheckedAnswer))
    if is_plain:
        return call

    findings: list[Finding] = []
    held: dict[tuple[str, str, bool], bool] = {}
    for attempt, item in enumerate(end.tries, 1):
        found = [Finding(attempt, fault.kind, fault.field, fault.code, False) for fault in item.verdict.faults]
        for repair in item.verdict.repairs[:_MAX_REPAIRS_READ]:
            if repair.name != STRICT_NULL:
                found.append(Finding(attempt, repair.kind, repair.field, repair.name, True))
        findings += list(dict.fromkeys(found))[:_MAX_FINDINGS]
        for result in item.verdict.rules:
            key = (result.rule.policy, result.rule.name, result.rule.is_shadow or item.mode != "enforce")
            held[key] = result.held and held.get(key, True)

    call.findings = findings
    call.conflicts = [finding.field for finding in findings if finding.kind == "conflict"]
    call.rules = [RuleRecord(*key, was_held) for key, was_held in held.items()]
    call.broken_rules = [rule for rule in call.rules if not rule.held]
    if end.outcome in ("repaired", "reprompted") or (last.is_left_to_agent and last.delivers_repairs):
        call.applied_repairs = [found.name for found in findings if found.repaired and found.attempt == len(end.tries)]
    return call


def tool_name(item: Checked) -> str:
    if item.tool or isinstance(item, CheckedAnswer):
        return printable(qualified(item.tool.namespace if item.tool else "", item.name))
    if item.is_only_owed:
        return NO_CALL
    # A name that no request offered may have run on into the arguments, so only its first word is kept.
    word = re.match(r"[\w.-]{1,64}", item.name)
    return word[0] if word else "(unnamed)"
