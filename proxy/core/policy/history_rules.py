"""Holds calls to their circumstances: rules on the history, the caller or the time, `grounded`, `max_repeats`, limits.

These run on the repaired arguments, after `check`, and under a budget.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from proxy.core.model.claims import Charge
from proxy.core.model.contract import ToolSpec
from proxy.core.model.excerpts import shown
from proxy.core.model.findings import FILLED_IN, Fault, Findings, Verdict
from proxy.core.model.history import History, PastCall
from proxy.core.policy.conditions import faults_by_rule, findings_of, holds, rule_fault
from proxy.core.policy.conversation import Conversation, SeenCall
from proxy.core.policy.grounding import plain_spelling
from proxy.core.policy.links import links_in
from proxy.core.read.lenient import object_in
from tool_registry.budget import tick
from tool_registry.cel.errors import EvaluationFailed, FieldAbsent
from tool_registry.conditions import Condition, Grounded, MaxRepeats
from tool_registry.expressions import Expression
from tool_registry.policy import Limit, ResultSource, Rule, dotted
from tool_registry.values import Path, dump, identity, members_of

_MAX_UNGROUNDED = 20


class Proposal(NamedTuple):
    """A call of a reply. One that is not enforced goes out whatever its faults."""

    name: str
    verdict: Verdict
    spec: ToolSpec | None
    is_enforced: bool = True


def check_in_conversation(
    proposals: list[Proposal],
    history: History | None,
    caller: dict[str, Any] | None = None,
    now: datetime | None = None,
) -> list[Verdict]:
    """The verdicts anew. Each call counts the ones before it that would go out with it.

    With no `history`, the conditions that read it are left out.
    """
    conversation = Conversation(history or History(), caller, now or datetime.now(UTC))
    pending: list[SeenCall] = []
    verdicts = []
    for proposal in proposals:
        verdict, tool = proposal.verdict, proposal.spec.tool if proposal.spec else None
        arguments = object_in(verdict.repaired) if tool else None
        if tool and arguments is not None:
            conditions = [
                condition
                for condition in tool.conditions
                if condition.reads_circumstances and not (condition.reads_history and history is None)
            ]
            verdict = _ExaminedCall(proposal, arguments, conversation, pending).verdict_under(conditions)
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

    def verdict_under(self, conditions: list[Condition]) -> Verdict:
        verdict = self._proposal.verdict
        findings: Findings = []
        charges = list(verdict.charges)
        for condition in conditions:
            if not isinstance(condition.test, Limit):
                findings += findings_of(condition, self._faults_by(condition))
            elif self._is_otherwise_valid:
                try:
                    charges.append(self._charge(condition, condition.test))
                except EvaluationFailed as error:
                    # What can't be counted can't be approved either: it would be missing from the sum.
                    denies = not condition.is_shadow
                    fault = Fault("rule", "uncountable", rule=condition, denies=denies, cause=str(error))
                    findings += findings_of(replace(condition, on_fail="deny"), [fault])
        return replace(verdict.with_findings(findings), charges=tuple(charges))

    def _faults_by(self, condition: Condition) -> list[Fault] | None:
        """None if the condition says nothing of this call."""
        test = condition.test
        if isinstance(test, MaxRepeats):
            return self._repeats(condition, test)
        if isinstance(test, Grounded):
            return self._ungrounded(condition, test)
        assert isinstance(test, Rule)
        return self._by_rule(condition, test)

    def _charge(self, condition: Condition, limit: Limit) -> Charge:
        """Whether there is room for it is known only as the call goes out. Raises EvaluationFailed."""
        amount = self._value_of(limit.sum_expression, condition)
        per = self._value_of(limit.per_expression, condition) if limit.per_expression else ""
        if isinstance(amount, bool) or not isinstance(amount, int | Decimal):
            raise EvaluationFailed("its sum is not a number")
        if per is None or (isinstance(per, list) and None in per):
            raise EvaluationFailed("its per is null")
        parts = _listed(_plainly_spelt(per))
        whose = ", ".join(part if isinstance(part, str) else dump(part) for part in parts)
        return Charge(condition, limit, whose, max(Decimal(amount), Decimal(0)))

    def _value_of(self, expression: Expression, condition: Condition, **more: Any) -> Any:
        variables = self._conversation.variables(expression.variables, condition, []) | more
        return expression.evaluate(self._arguments, ZoneInfo(condition.timezone), variables, passes_over_absent=False)

    def _by_rule(self, condition: Condition, rule: Rule) -> list[Fault] | None:
        """A call that has not run proves nothing, but counts towards a limit. So a rule has to hold both ways."""
        names = rule.expression.variables
        variables = self._conversation.variables(names, condition, [])
        faults = faults_by_rule(condition, rule, self._arguments, variables, otherwise_valid=self._is_otherwise_valid)
        if faults or not self._pending or "calls" not in names:
            return faults

        variables = self._conversation.variables(names, condition, self._pending)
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
        if grounded.only_links:
            stated = [(path, link) for path, text in stated for link in dict.fromkeys(links_in(str(text)))]

        def is_counted(source: ResultSource, call: SeenCall) -> bool:
            with suppress(EvaluationFailed):
                return source.expression is None or self._value_of(source.expression, condition, call=call) is True
            return False

        passages = self._conversation.passages_of(grounded.sources, is_counted) if stated else []
        code, detail = "ungrounded-link" if grounded.only_links else "ungrounded", ", ".join(map(str, grounded.sources))
        if grounded.message:
            code, detail = "rule", grounded.message
        faults = []
        for path, value in stated:
            if not self._conversation.states(value, passages):
                faults.append(
                    Fault("rule", code, path, detail, shown(value), grounded.field, condition, condition.denies)
                )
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


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _plainly_spelt(value: Any) -> Any:
    """Or the model could write an account in another way, and have a new share of a limit for it."""
    if isinstance(value, dict):
        return {key: _plainly_spelt(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return list(map(_plainly_spelt, value))
    return plain_spelling(value.strip()) if isinstance(value, str) else value


def _values_at(value: Any, steps: list[str], path: Path) -> Iterator[tuple[Path, str | int | Decimal]]:
    """The texts and numbers of a field, and of all that is nested under it.

    Also those that a lenient app could take for it: under its key in another case, in a list, or in JSON as text.
    """
    is_value = isinstance(value, str | int | Decimal) and not isinstance(value, bool)
    if is_value and (not steps or (isinstance(value, str) and value.lstrip().startswith(("{", "[")))):
        yield path, value
    for step, item in members_of(value):
        if not steps or steps[0].casefold() == dotted((step,)).casefold():
            yield from _values_at(item, steps[1:], (*path, step))
        elif isinstance(step, int):
            yield from _values_at(item, steps, (*path, step))
