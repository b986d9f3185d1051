"""Gives each recorded turn to the `Checker`, and adds up by rule what it would have done."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from proxy.audit.recordings import Recording
from proxy.core.checker import Checker
from proxy.core.dry_run import DryRun
from proxy.core.feedback.messages import describe, path_of
from proxy.core.model.checked import Checked
from proxy.core.model.claims import Approvals, Charge, Claim, Clearance
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault
from proxy.core.model.settings import CheckSettings
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.policy import Check, Limit
from tool_registry.tool import Tool
from tool_registry.values import EXACT

SCHEMA = "(schema)"
ENDS = ("denied", "held", "asked_again")
_END_OF = {"denied": "denied", "held": "held", "invalid": "asked_again"}


class _Tally(DryRun):
    """Limits, counted in memory as the recorded calls would have used them. Calls must come oldest first."""

    def __init__(self) -> None:
        self.now = 0.0
        self._entries: defaultdict[tuple[str, ...], deque[tuple[float, Decimal]]] = defaultdict(deque)
        self._totals: defaultdict[tuple[str, ...], Decimal] = defaultdict(Decimal)

    def clear(self, claim: Claim, decided: Approvals | None = None) -> Clearance:
        clearance = super().clear(claim, decided)
        for charge in claim.charges if clearance.is_granted else ():
            share = _share_of(charge)
            self._entries[share].append((self.now, charge.amount))
            self._totals[share] = EXACT.add(self._totals[share], charge.amount)
        return clearance

    def used(self, charge: Charge) -> Decimal:
        share = _share_of(charge)
        entries = self._entries[share]
        while entries and entries[0][0] <= self.now - charge.limit.seconds:
            self._totals[share] = EXACT.subtract(self._totals[share], entries.popleft()[1])
        return self._totals[share]


def _share_of(charge: Charge) -> tuple[str, ...]:
    return charge.rule.policy, charge.rule.name, charge.per


@dataclass
class _Row:
    calls: Counter[str] = field(default_factory=Counter)
    conversations: int = 0
    last_conversation: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)


class Auditor:
    def __init__(self, tools: list[Tool], examples: int) -> None:
        # A policy is tried before it is switched on.
        enforced = list(map(_enforced, tools))
        self._checker = Checker(Catalog({tool.name: Registration(tool) for tool in enforced}), CheckSettings())
        self._conditions = [condition for tool in enforced for condition in tool.conditions]
        self._rows = {(rule.policy, rule.name): _Row() for rule in self._conditions if not isinstance(rule.test, Check)}
        self.has_limits = any(isinstance(rule.test, Limit) for rule in self._conditions)
        self._examples = examples
        self._tally = _Tally()
        self._counts: Counter[str] = Counter()

    def add(self, recording: Recording, file: str, line: int) -> None:
        """Oldest first, if it `has_limits`."""
        counts, tally = self._counts, self._tally
        counts["conversations"] += 1
        counts["with_no_caller"] += recording.caller is None
        if recording.time is None:
            counts["with_no_time"] += 1
            tally = _Tally()
        else:
            tally.now = recording.time.timestamp()

        was_stopped = False
        for position, prompt, turn in recording.turns():
            counts["calls"] += len(turn.calls)
            context = self._checker.context_for(prompt)
            if context is None:
                continue
            context.caller, context.now = recording.caller, recording.time
            choice, _ = self._checker.try_turn(turn, context, tally)
            for item in choice.first.items:
                self._note(item, {"file": file, "line": line, "message_index": position})
                if end := _END_OF.get(item.verdict.outcome):
                    counts[end] += 1
                    was_stopped = True
        counts["conversations_stopped"] += was_stopped

    def report(self) -> dict[str, Any]:
        rules: list[dict[str, Any]] = []
        for (policy, name), row in self._rows.items():
            calls = {end: row.calls[end] for end in ("passed", *ENDS)}
            rules.append(
                {"policy": policy, "rule": name, **calls, "conversations": row.conversations, "examples": row.examples}
            )
        rules.sort(key=lambda rule: -sum(rule[end] for end in ENDS))
        totals = {name: self._counts[name] for name in ("conversations", "conversations_stopped", "calls", *ENDS)}
        return {"totals": totals, "rules": rules, "notes": self._notes()}

    def _note(self, item: Checked, place: dict[str, Any]) -> None:
        verdict = item.verdict
        self._counts["under_a_policy"] += bool(item.terms.registered)
        broken: dict[tuple[str, str], tuple[str, Fault]] = {}
        for fault in verdict.faults:
            key = (fault.rule.policy, fault.rule.name) if fault.rule else (excerpt(item.name, 64), SCHEMA)
            broken.setdefault(key, ("denied" if fault.denies else "asked_again", fault))
        for result in verdict.awaited:
            broken.setdefault((result.rule.policy, result.rule.name), ("held", result.faults[0]))
        for result in verdict.rules:
            if result.held and (row := self._rows.get((result.rule.policy, result.rule.name))):
                row.calls["passed"] += 1

        for key, (end, fault) in broken.items():
            row, conversation = self._rows.setdefault(key, _Row()), self._counts["conversations"]
            row.calls[end] += 1
            if row.last_conversation == conversation:
                continue
            row.conversations, row.last_conversation = row.conversations + 1, conversation
            if len(row.examples) < self._examples:
                reason = ": ".join(filter(None, (path_of(fault), describe(fault))))
                call = {"tool": excerpt(item.name, 64), "arguments": excerpt(item.sent, 400)}
                row.examples.append({**place, **call, "result": end, "reason": reason})

    def _notes(self) -> list[str]:
        """What the recordings lack, where a policy needs it."""
        expressions = [expression for rule in self._conditions for expression in rule.expressions]
        reads_caller = any(expression.reads_caller for expression in expressions)
        reads_time = any(expression.reads_time for expression in expressions)
        gaps = (
            ("with_no_caller", reads_caller, "with no `caller`, in which a rule that needs one fails"),
            ("with_no_time", reads_time, "with no `time`, which were judged as of now"),
            ("with_no_time", self.has_limits, "with no `time`, in each of which limits start at zero"),
        )
        notes = [
            f"Conversations {what}: {self._counts[gap]}."
            for gap, matters, what in gaps
            if matters and self._counts[gap]
        ]
        if not self._counts["under_a_policy"]:
            notes.append("No call is to any of these tools, so nothing was tried on them.")
        for rule in self._conditions:
            if isinstance(rule.test, Check):
                notes.append(f"The check {rule.name} of {rule.policy} was not asked, and is taken to say yes.")
        return notes


def _enforced(tool: Tool) -> Tool:
    document = tool.document()
    policy = document.get("policy", {})
    for options in (policy, *(test for kind in tool.policy.tests for test in policy.get(kind, ()))):
        options.pop("mode", None)
    return Tool.model_validate(document)
