"""What the calls that are about to go out must be cleared for, and what a clearance means for each of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any

from proxy.core.feedback.messages import path_of, reason_of
from proxy.core.model.checked import Checked
from proxy.core.model.claims import Claim, Clearance, Need
from proxy.core.model.context import Context
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault, Findings
from proxy.core.model.names import qualified
from proxy.core.policy.conditions import findings_of
from proxy.core.policy.history import in_conversation
from proxy.core.read.lenient import object_in
from tool_registry.conditions import Condition
from tool_registry.policy import Document, Limit
from tool_registry.values import canonical, dump, exact


def claim_of(going: Sequence[Checked], context: Context) -> Claim | None:
    needs: list[Need] = []
    for position, item in enumerate(going):
        verdict, is_enforced = item.verdict, item.mode == "enforce"
        broken = {result.rule: result.faults for result in verdict.awaited}
        charges = {charge.rule: charge for charge in verdict.charges}
        for rule in item.conditions:
            charge, may_be_lifted = charges.get(rule), is_enforced and rule.asks_approval
            if not (charge or may_be_lifted):
                continue
            tool = qualified(item.tool.namespace if item.tool else "", item.name)
            arguments = verdict.repaired or item.sent
            need = Need(position, tool, arguments, rule, is_enforced and not rule.is_shadow, charge, rule in broken)
            if may_be_lifted:
                need = need._replace(subject=_subject(need, context.caller))
                if faults := [_over(rule, charge.limit)] if charge else broken.get(rule):
                    detail = "\n".join(filter(None, map(_detail, faults)))
                    need = need._replace(message=reason_of(faults[0], context.settings.language), detail=detail)
            needs.append(need)
    if not needs:
        return None

    last_words = ""
    if any(need.message for need in needs):
        said = [one.text for one in context.history.messages if one.role == "user" and not one.is_beside_results]
        last_words = excerpt(said[-1], 2000) if said else ""
    return Claim(needs, dump(context.caller), last_words)


def stands_as_judged(going: Sequence[Checked], context: Context) -> bool:
    """Whether the time that has passed since the calls were checked makes no difference to any rule."""
    expressions = [expression for item in going for rule in item.conditions for expression in rule.expressions]
    if not any(expression.reads_time for expression in expressions):
        return True
    afresh = [replace(item, verdict=replace(item.verdict, rules=[], charges=())) for item in going]
    for then, now in zip(going, in_conversation(afresh, context), strict=True):
        is_broken_anew = {result.rule for result in now.verdict.awaited} - {one.rule for one in then.verdict.awaited}
        if not now.passes or is_broken_anew or now.verdict.charges != then.verdict.charges:
            return False
    return True


def note_clearance(going: Sequence[Checked], claim: Claim, clearance: Clearance) -> None:
    """Each limit gets its result, each broken rule its approval, and what can't be had becomes a denial."""
    unmet = {(need.position, need.rule) for need in clearance.unmet}
    for position, group in groupby(claim.needs, attrgetter("position")):
        item, needs = going[position], list(group)
        approvals = {need.rule: clearance.approvals.get(need.key) for need in needs}
        results = [one._replace(approval=approvals.get(one.rule, one.approval)) for one in item.verdict.rules]
        findings: Findings = []
        for need in needs:
            rule, approval = need.rule, approvals[need.rule]
            if need.charge:
                is_met = (position, rule) not in unmet
                findings += findings_of(rule, [] if is_met else [_over(rule, need.charge.limit)], approval)
            if approval and approval.status in ("refused", "unasked"):
                findings.append(Fault("rule", f"approval-{approval.status}", rule=rule, denies=True))
        item.verdict = replace(item.verdict, rules=results).with_findings(findings)


def _over(rule: Condition, limit: Limit) -> Fault:
    return Fault(
        "rule", "rule" if limit.message else "over-limit", (), limit.message or "", rule=rule, denies=rule.denies
    )


def _detail(fault: Fault) -> str:
    """What a person needs beside the message: the value that has no source, or why the rule could not be evaluated."""
    return f"{path_of(fault)}: {fault.sent}" if fault.sent else fault.cause


def _subject(need: Need, caller: dict[str, Any] | None) -> str:
    """With the rule's content, so that a yes does not lift another rule that has since taken its name."""
    test = need.rule.test
    content = test.model_dump_json(exclude_defaults=True) if isinstance(test, Document) else repr(test)
    parts = [need.rule.policy, need.rule.name, content, need.tool, object_in(need.arguments) or need.arguments, caller]
    return hashlib.sha256(canonical(exact(parts)).encode()).hexdigest()
