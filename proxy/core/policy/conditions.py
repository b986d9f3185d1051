"""Evaluates a policy's rules on a call."""

from collections.abc import Iterator, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from proxy.core.model.claims import Approval
from proxy.core.model.findings import Fault, Findings, RuleResult
from tool_registry.cel.errors import EvaluationFailed, FieldAbsent, FieldNeeded
from tool_registry.conditions import Condition
from tool_registry.policy import Rule
from tool_registry.tool import Tool
from tool_registry.values import Path, members_of


def apply_rules(arguments: dict[str, Any], tool: Tool | None, *, otherwise_valid: bool) -> Findings:
    """Those that read nothing but the call. For the others, see `history_rules`."""
    if tool is None:
        return []
    findings: Findings = []
    for condition in tool.conditions:
        if isinstance(condition.test, Rule) and not condition.reads_circumstances:
            faults = faults_by_rule(condition, condition.test, arguments, otherwise_valid=otherwise_valid)
            findings += findings_of(condition, faults)

    # A rule reads `amount`. An app whose JSON parser ignores case, as Go's does, may read `Amount` in its place.
    guarded = tool.guarded_fields
    for key in arguments:
        spellings = guarded.get(key.casefold())
        if spellings is not None and key not in spellings:
            findings.append(Fault("name", "misspelt-key", (key,), min(spellings)))
    for key in sorted(arguments.keys() & set().union(*guarded.values())):
        findings += _twins_within(arguments[key], (key,), tool.guarded_names)
    return findings


def _twins_within(value: Any, path: Path, names: dict[str, str]) -> Iterator[Fault]:
    for step, item in members_of(value):
        if isinstance(step, str) and (name := names.get(step.casefold(), step)) != step and name in value:
            yield Fault("name", "misspelt-key", (*path, step), name)
        yield from _twins_within(item, (*path, step), names)


def faults_by_rule(
    condition: Condition,
    rule: Rule,
    arguments: dict[str, Any],
    variables: Mapping[str, Any] | None = None,
    *,
    otherwise_valid: bool,
) -> list[Fault] | None:
    """None if the rule says nothing of this call."""
    try:
        return [] if holds(condition, rule, arguments, variables) else [rule_fault(condition, rule)]
    except FieldAbsent:
        return None
    except EvaluationFailed as error:
        # With a wrong type elsewhere that fault says it all. Without one, an unproven rule must not pass.
        if not otherwise_valid:
            return None
        # A look-up that is missing, or that gave an error, is just what a rule on history is there to catch.
        is_expected = condition.reads_history and not isinstance(error, FieldNeeded)
        return [rule_fault(condition, rule)._replace(cause="" if is_expected else str(error))]


def holds(condition: Condition, rule: Rule, arguments: dict[str, Any], variables: Mapping[str, Any] | None) -> bool:
    """A rule that denies or needs approval passes over no absent field, or leaving one out would lift it."""
    zone = ZoneInfo(condition.timezone)
    return rule.expression.holds(arguments, zone, variables, passes_over_absent=rule.on_fail == "reprompt")


def rule_fault(condition: Condition, rule: Rule) -> Fault:
    path = tuple(rule.field.split(".")) if rule.field else ()
    # As the policy spells it, and so with no value in it.
    field = rule.field or ""
    return Fault("rule", "rule", path, rule.message or rule.check, None, field, condition, denies=condition.denies)


def findings_of(condition: Condition, faults: list[Fault] | None, approval: Approval | None = None) -> Findings:
    if faults is None:
        return []
    if faults and condition.asks_approval:
        return [RuleResult(condition, held=False, faults=tuple(faults), approval=approval)]
    result = RuleResult(condition, held=not faults)
    return [result] if condition.is_shadow else [*faults, result]
