"""Checks calls under two definitions of their tool."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from proxy.core.check.answers import check_answer
from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from proxy.core.policy.conditions import faults_by_rule, findings_of
from proxy.core.read.lenient import object_in
from tool_registry.conditions import Condition
from tool_registry.policy import Rule


class Replayed(NamedTuple):
    request_id: str
    arguments: str
    untyped: frozenset[str]
    is_answer: bool
    at: float
    before: ToolSpec
    after: ToolSpec


def can_be_replayed(condition: Condition) -> bool:
    """The journal has a call and its time, and no history, caller or answer of a service."""
    test = condition.test
    return isinstance(test, Rule) and not condition.reads_history and "caller" not in test.expression.variables


def outcomes_of(calls: Sequence[Replayed]) -> list[tuple[str, str]]:
    return [(_outcome(call, call.before), _outcome(call, call.after)) for call in calls]


def _outcome(call: Replayed, spec: ToolSpec) -> str:
    verdict = check_answer(call.arguments, spec) if call.is_answer else check(call.arguments, spec, call.untyped)
    arguments = object_in(verdict.repaired)
    for condition in spec.tool.conditions if spec.tool and arguments is not None else ():
        if isinstance(condition.test, Rule) and condition.reads_circumstances and can_be_replayed(condition):
            then, is_valid = {"now": datetime.fromtimestamp(call.at, UTC)}, all(fault.rule for fault in verdict.faults)
            faults = faults_by_rule(condition, condition.test, arguments or {}, then, otherwise_valid=is_valid)
            verdict = verdict.with_findings(findings_of(condition, faults))
    return "reprompted" if verdict.outcome == "invalid" else verdict.outcome
