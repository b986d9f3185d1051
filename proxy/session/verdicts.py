"""Gives each call its verdict: first on its name, then on its arguments."""

from dataclasses import replace

from proxy.repair.check import check_all
from proxy.repair.findings import TOO_COSTLY, Call, Verdict
from proxy.session.calls import CheckedCall
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.custom_calls import check_custom_call
from proxy.session.naming import check_name
from tool_registry.budget import OverBudget


def check_calls(calls: list[Call], context: RequestContext, *, is_retry: bool) -> Steps[list[CheckedCall]]:
    named = [check_name(call, context, is_retry=is_retry) for call in calls]
    waiting = [item for item in named if item.spec and item.mode != "off" and not item.verdict.faults]
    verdicts = yield from check_arguments(waiting)
    found = {item: _with_verdict(item, verdict) for item, verdict in zip(waiting, verdicts, strict=True)}
    for item in filter(_awaits_custom_check, named):
        found[item] = replace(item, verdict=(yield from check_custom_call(item)))
    return [found.get(item, item) for item in named]


def _awaits_custom_check(item: CheckedCall) -> bool:
    is_custom = item.tool is not None and item.tool.grammar is not None
    return is_custom and item.mode != "off" and not item.verdict.faults


def check_arguments(calls: list[CheckedCall]) -> Steps[list[Verdict]]:
    jobs = [(item.call.arguments, item.spec, item.call.untyped) for item in calls if item.spec]
    if not jobs:
        return []
    try:
        return (yield from within_budget(size_of(calls), check_all, jobs))
    except OverBudget:
        return [Verdict(item.call.arguments, faults=[TOO_COSTLY]) for item in calls]


def size_of(calls: list[CheckedCall]) -> int:
    schemas = {item.spec.schema for item in calls if item.spec}
    return sum(len(item.call.arguments) for item in calls) + sum(map(len, schemas))


def _with_verdict(item: CheckedCall, verdict: Verdict) -> CheckedCall:
    if item.verdict.repairs:
        verdict = replace(verdict, repairs=item.verdict.repairs + verdict.repairs)
    return CheckedCall(item.call, verdict, item.mode, item.tool, item.spec, item.version)
