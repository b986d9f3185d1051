"""Holds calls to the conversation: rules on `calls` and `messages`, `grounded` and `max_repeats`.

These run on the repaired arguments, after `check`, and under a budget.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from proxy.core.model.contract import ToolSpec
from proxy.core.model.excerpts import shown
from proxy.core.model.findings import FILLED_IN, Fault, Verdict
from proxy.core.model.history import History, PastCall
from proxy.core.policy.conditions import faults_by_rule, findings_of, holds, rule_fault
from proxy.core.policy.conversation import Conversation, SeenCall
from proxy.core.read.lenient import object_in
from tool_registry.budget import tick
from tool_registry.cel.errors import EvaluationFailed, FieldAbsent
from tool_registry.tool import Condition, Grounded, MaxRepeats, Rule, dotted
from tool_registry.values import Path, identity, members_of

_MAX_UNGROUNDED = 20


class Proposal(NamedTuple):
    """A call of a reply. One that is not enforced goes out whatever its faults."""

    name: str
    verdict: Verdict
    spec: ToolSpec | None
    is_enforced: bool = True


def check_in_conversation(proposals: list[Proposal], history: History) -> list[Verdict]:
    """The verdicts anew. Each call counts the ones before it that would go out with it."""
    conversation = Conversation(history)
    pending: list[SeenCall] = []
    verdicts = []
    for proposal in proposals:
        verdict, tool = proposal.verdict, proposal.spec.tool if proposal.spec else None
        arguments = object_in(verdict.repaired) if tool else None
        if tool and arguments is not None:
            examined = _ExaminedCall(proposal, arguments, conversation, pending)
            for condition in tool.conditions:
                if condition.reads_history:
                    verdict = verdict.with_findings(findings_of(condition, examined.faults_by(condition)))
        verdicts.append(verdict)
        if not (verdict.faults and proposal.is_enforced):
            pending.append(_as_seen(proposal))
    return verdicts


def _as_seen(proposal: Proposal) -> SeenCall:
    return SeenCall(PastCall("", proposal.name, proposal.verdict.repaired or proposal.verdict.arguments, None))


class _ExaminedCall:
    def __init__(
        self, proposal: Proposal, arguments: dict[str, Any], conversation: Conversation, pending: list[SeenCall]
    ) -> None:
        self._proposal = proposal
        self._arguments = arguments
        self._conversation = conversation
        self._pending = pending
        self._is_otherwise_valid = all(fault.rule for fault in proposal.verdict.faults_of_values)

    def faults_by(self, condition: Condition) -> list[Fault] | None:
        """None if the condition says nothing of this call."""
        test = condition.test
        if isinstance(test, MaxRepeats):
            return self._repeats(condition, test)
        if isinstance(test, Grounded):
            return self._ungrounded(condition, test)
        assert isinstance(test, Rule)
        return self._by_rule(condition, test)

    def _by_rule(self, condition: Condition, rule: Rule) -> list[Fault] | None:
        """A call that has not run proves nothing, but counts towards a limit. So a rule has to hold both ways."""
        names = rule.expression.variables
        variables = self._conversation.variables(names, [])
        faults = faults_by_rule(condition, rule, self._arguments, variables, otherwise_valid=self._is_otherwise_valid)
        if faults or not self._pending or "calls" not in names:
            return faults

        variables = self._conversation.variables(names, self._pending)
        try:
            if not holds(condition, rule, self._arguments, variables):
                return [rule_fault(condition, rule)]
        except FieldAbsent:
            pass
        except EvaluationFailed:
            # It needs the results of the pending calls, which is no ground for a denial.
            if self._is_otherwise_valid:
                return [rule_fault(condition, rule)._replace(code="too-early", denies=False)]
        return faults

    def _ungrounded(self, condition: Condition, grounded: Grounded) -> list[Fault] | None:
        filled = [repair.path for repair in self._proposal.verdict.repairs if repair.name in FILLED_IN]
        values = _values_at(self._arguments, grounded.field.split("."), ())
        stated = [(path, value) for path, value in values if not any(path[: len(at)] == at for at in filled)]
        if not stated:
            return None

        faults = []
        sources = ", ".join(grounded.sources)
        for path, value in stated:
            if not self._conversation.states(value, grounded.sources):
                faults.append(Fault("rule", "ungrounded", path, sources, shown(value), grounded.field, condition))
            if len(faults) == _MAX_UNGROUNDED:
                break
        return faults

    def _repeats(self, condition: Condition, repeats: MaxRepeats) -> list[Fault]:
        arguments = identity(_as_seen(self._proposal)["args"])
        equal: list[SeenCall] = []
        for call in reversed(self._conversation.calls + self._pending):
            if len(equal) == repeats.limit:
                break
            tick()
            if call["name"] == self._proposal.name and identity(call["args"]) == arguments:
                equal.append(call)

        # A call that has no result has brought nothing new.
        results = {identity(call["result"]) for call in equal if call.has_result}
        if len(equal) < repeats.limit or len(results) > 1:
            return []
        return [Fault("rule", "repeated", (), str(repeats.limit), rule=condition)]


def _values_at(value: Any, steps: list[str], path: Path) -> Iterator[tuple[Path, str | int | Decimal]]:
    """The texts and numbers of a field, and of all that is nested under it."""
    if not steps and isinstance(value, str | int | Decimal) and not isinstance(value, bool):
        yield path, value
    for step, item in members_of(value):
        if not steps or steps[0] == dotted((step,)):
            yield from _values_at(item, steps[1:], (*path, step))
