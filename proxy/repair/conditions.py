"""Evaluates a policy's rules on a call."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from proxy.repair.findings import Fault, Findings, RuleResult
from tool_registry.cel.errors import EvaluationFailed, FieldAbsent
from tool_registry.tool import Condition, Rule, Tool


def apply_rules(arguments: dict[str, Any], tool: Tool | None, *, otherwise_valid: bool) -> Findings:
    """Those that need no history. For the others, see `history_rules`."""
    findings: Findings = []
    for condition in tool.conditions if tool else ():
        if isinstance(condition.test, Rule) and not condition.reads_history:
            faults = faults_by_rule(condition, condition.test, arguments, otherwise_valid=otherwise_valid)
            findings += findings_of(condition, faults)
    return findings


def faults_by_rule(
    condition: Condition,
    rule: Rule,
    arguments: dict[str, Any],
    history: Mapping[str, Any] | None = None,
    *,
    otherwise_valid: bool,
) -> list[Fault] | None:
    """None if the rule says nothing of this call."""
    try:
        holds = rule.expression.evaluate(arguments, ZoneInfo(condition.timezone), history) is True
    except FieldAbsent:
        return None
    except EvaluationFailed as error:
        # With a wrong type elsewhere that fault says it all. Without one, an unproven rule must not pass.
        if not otherwise_valid:
            return None
        # A look-up that is missing, or that gave an error, is just what a rule on history is there to catch.
        cause = "" if condition.reads_history else f" (could not be evaluated: {error})"
        return [rule_fault(condition, rule, cause)]
    return [] if holds else [rule_fault(condition, rule)]


def rule_fault(condition: Condition, rule: Rule, cause: str = "") -> Fault:
    path = tuple(rule.field.split(".")) if rule.field else ()
    return Fault("rule", "rule", path, (rule.message or rule.check) + cause, rule=condition, denies=condition.denies)


def findings_of(condition: Condition, faults: list[Fault] | None) -> Findings:
    if faults is None:
        return []
    result = RuleResult(condition, held=not faults)
    return [result] if condition.is_shadow else [*faults, result]
