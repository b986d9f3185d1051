"""Gives a call to a custom tool its verdict. It passes as it is, unless it came in a function's form."""

from dataclasses import replace

from proxy.repair.custom_input import MeantInput, input_in_arguments, may_be_wrapped, unwrapped_input
from proxy.repair.findings import Fault, Verdict
from proxy.session.calls import CheckedCall
from proxy.session.commands import Steps, within_budget
from tool_registry.budget import OverBudget


def check_custom_call(item: CheckedCall) -> Steps[Verdict]:
    """`item` has the verdict on its name."""
    call, verdict = item.call, replace(item.verdict, checked=False)
    if meant := (yield from _meant_input(item)):
        return replace(verdict, repairs=verdict.repairs + meant.repairs, custom_input=meant.text)
    if call.leaked:
        return replace(verdict, faults=[Fault("leaked", "refused")])
    return verdict


def _meant_input(item: CheckedCall) -> Steps[MeantInput | None]:
    call, grammar = item.call, item.tool.grammar if item.tool else None
    try:
        if not call.opaque:
            return (yield from within_budget(len(call.arguments), input_in_arguments, call.arguments))
        if grammar and call.custom_input and may_be_wrapped(call.custom_input):
            size = len(call.custom_input) + len(grammar.definition)
            return (yield from within_budget(size, unwrapped_input, call.custom_input, item.name, grammar))
    except OverBudget:
        return None
    return None
