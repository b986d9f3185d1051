"""Gives each call its verdict: first on its name, then on its arguments."""

import re
from contextlib import suppress
from dataclasses import replace

from proxy.core.check.arguments import check_all
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import CheckedCall, size_of
from proxy.core.model.context import Context, Terms
from proxy.core.model.excerpts import listed
from proxy.core.model.findings import NO_CALLS, TOO_COSTLY, Fault, Repair, Verdict
from proxy.core.model.grammars import Grammar
from proxy.core.model.names import unknown_tool
from proxy.core.model.prompt import OfferedTool
from proxy.core.model.reply import Call
from proxy.core.read.leaks.markup import call_in_name
from proxy.core.read.lenient import is_json_object
from proxy.core.repair.custom_input import input_in_arguments, may_be_wrapped, unwrapped_input
from tool_registry.budget import OverBudget

_RECOVERED = Repair("leaked-call", "leaked")
_CALL_IN_NAME = Repair("call-in-name", "name")
_NOT_RECOVERABLE = Fault("leaked", "refused")
_PLAIN_NAME = re.compile(r"[a-zA-Z0-9_-]+")


def check_calls(calls: list[Call], context: Context, *, is_retry: bool) -> list[CheckedCall]:
    checked, waiting, jobs = [], [], []
    for call in calls:
        item = _check_name(call, context, is_retry)
        checked.append(item)
        if item.mode == "off" or item.verdict.faults:
            continue
        if item.spec:
            waiting.append(item)
            jobs.append((item.sent, item.spec, item.call.untyped))
        elif item.tool and item.tool.grammar:
            item.verdict = _check_custom_input(item, item.tool.grammar, context)
    if not waiting:
        return checked

    try:
        verdicts = within_budget(size_of(waiting), check_all, jobs)
    except OverBudget:
        verdicts = [Verdict(item.sent, faults=[TOO_COSTLY]) for item in waiting]
    for item, verdict in zip(waiting, verdicts, strict=True):
        of_name = item.verdict.repairs
        item.verdict = replace(verdict, repairs=of_name + verdict.repairs) if of_name else verdict
    return checked


def _check_name(call: Call, context: Context, is_retry: bool) -> CheckedCall:
    """Finds the tool, and says all that can be said of a call before its arguments are read."""
    offered = context.offered
    key, repairs = offered.names.resolve(call.name, call.namespace)
    if call.leaked:
        repairs = [_RECOVERED, *repairs]
    verdict = Verdict(call.arguments, repairs, [call.fault] if call.fault else [])

    if key:
        tool = offered.by_name[key]
        terms = context.terms_of(tool)
    else:
        # A server may leave the whole call in the name. Only a tool that is enforced may have its call changed.
        if inner := call_in_name(call, offered.names):
            item = _check_name(replace(inner, sent_as=call), context, is_retry)
            if item.spec and item.mode == "enforce":
                return item.with_repair(_CALL_IN_NAME)
        # A call to a tool that is not listed may pass, but never its policy.
        tool = OfferedTool(call.name, b"null", call.namespace, is_listed=False)
        terms = context.terms_of(tool)
        unlisted_tools_pass = offered.open_ended or context.settings.unknown_tools == "pass"
        if call.opaque or not unlisted_tools_pass or not terms.registered:
            verdict = verdict if call.fault else _on_unknown_tool(call, verdict, context, unlisted_tools_pass)
            # Whatever the app's mode, a tool that our own re-prompt made the model invent must not reach it.
            mode = "enforce" if is_retry else context.settings.mode
            return CheckedCall(call.name, call.arguments, verdict, Terms(context.settings.mode), mode, call=call)

    item = CheckedCall(tool.name, call.arguments, verdict, terms, terms.mode, tool, call=call)
    # Servers ignore `tool_choice`, so we keep it.
    choice = context.prompt.tool_choice
    if not choice.permits(tool, offered) and (terms.registered or not context.leaves_choice_to_agent):
        verdict.faults.append(_not_chosen(context))
    elif tool.grammar:
        pass  # Its input is plain text.
    # A registration also holds for a tool whose schema only the provider knows, such as Anthropic's `bash`.
    elif not call.opaque and (tool.schema is not None or (terms.registered and not call.leaked)):
        item.spec = terms.spec
    elif call.leaked and not call.fault:
        verdict.faults.append(_NOT_RECOVERABLE)
    elif not call.fault:
        item.verdict = Verdict(call.arguments, [] if call.opaque else repairs, checked=False)
    return item


def _on_unknown_tool(call: Call, verdict: Verdict, context: Context, unlisted_tools_pass: bool) -> Verdict:
    if context.forbids_calls or ("choice" in context.loosened and context.prompt.tool_choice.chosen):
        return replace(verdict, faults=[_not_chosen(context)])
    may_exist = call.opaque or (call.name and unlisted_tools_pass)
    if may_exist and not call.leaked:
        return Verdict(call.arguments, checked=False)
    if not (context.offered.has_search and _PLAIN_NAME.fullmatch(call.name)):
        return replace(verdict, faults=[unknown_tool(call.name, context.offered.names)])
    # A written call to a tool that a search may find. With no schema, its arguments must be sound as they are.
    if call.arguments.startswith("{") and is_json_object(call.arguments):
        return Verdict(call.arguments, [_RECOVERED], checked=False)
    return Verdict(call.arguments, [_RECOVERED], [_NOT_RECOVERABLE])


def _not_chosen(context: Context) -> Fault:
    names = listed([chosen.name for chosen in context.prompt.tool_choice.chosen])
    return NO_CALLS if context.forbids_calls else Fault("choice", "not-chosen", detail=names)


def _check_custom_input(item: CheckedCall, grammar: Grammar, context: Context) -> Verdict:
    """A custom tool's input passes as it is, unless it came in a function's form."""
    call, verdict = item.call, replace(item.verdict, checked=False)
    meant = None
    with suppress(OverBudget):
        if not call.opaque:
            meant = within_budget(len(call.arguments), input_in_arguments, call.arguments)
        elif call.custom_input and may_be_wrapped(call.custom_input):
            size = len(call.custom_input) + len(grammar.definition)
            meant = within_budget(size, unwrapped_input, call.custom_input, item.name, grammar)
    if meant:
        return replace(verdict, repairs=verdict.repairs + meant.repairs, custom_input=meant.text)
    if call.leaked:
        return replace(verdict, faults=[_NOT_RECOVERABLE])
    # We offered it as a function. The app knows of none.
    if not call.opaque and "form" in context.loosened:
        return replace(verdict, faults=[Fault("structure", "one-input")], checked=True)
    return verdict
