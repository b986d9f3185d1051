"""Finds the tool that a call names, and says all that can be said of it before its arguments are read."""

import re
from dataclasses import replace

from proxy.dialects.offers import OfferedTool
from proxy.dialects.snapshots import is_whole_object
from proxy.repair.excerpts import listed
from proxy.repair.findings import Call, Fault, Repair, Verdict
from proxy.repair.leaks.markup import call_in_name
from proxy.repair.names import unknown_tool
from proxy.session.calls import CheckedCall
from proxy.session.context import RequestContext

RECOVERED = Repair("leaked-call", "leaked")
CALL_IN_NAME = Repair("call-in-name", "name")
_PLAIN_NAME = re.compile(r"[a-zA-Z0-9_-]+")


def check_name(call: Call, context: RequestContext, *, is_retry: bool) -> CheckedCall:
    key, repairs = context.offered.names.resolve(call.name, call.namespace)
    if call.leaked:
        repairs = [RECOVERED, *repairs]
    verdict = Verdict(call.arguments, repairs, [call.fault] if call.fault else [])
    if key is None and (unfolded := _from_name(call, context, is_retry=is_retry)):
        return unfolded
    tool = context.offered.by_name[key] if key else _unlisted_but_registered(call, context)
    if tool is None:
        # Whatever the app's mode, a tool that our own re-prompt made the model invent must not reach it.
        mode = "enforce" if is_retry else context.settings.mode
        return CheckedCall(call, _on_unknown_tool(call, verdict, context), mode)
    return _to_known_tool(call, verdict, tool, context)


def _to_known_tool(call: Call, verdict: Verdict, tool: OfferedTool, context: RequestContext) -> CheckedCall:
    mode = context.mode_of(tool)
    if fault := _ruled_out(tool, context):
        return CheckedCall(call, replace(verdict, faults=[*verdict.faults, fault]), mode, tool)
    if tool.grammar:
        return CheckedCall(call, verdict, mode, tool)
    registration = context.registration_of(tool)
    # A registration also holds for a tool whose schema only the provider knows, such as Anthropic's `bash`.
    if call.opaque or (tool.schema is None and (call.leaked or registration is None)):
        return CheckedCall(call, _on_tool_without_schema(call, verdict), mode, tool)
    version = registration.version if registration else 0
    return CheckedCall(call, verdict, mode, tool, context.spec_of(tool), version)


def _unlisted_but_registered(call: Call, context: RequestContext) -> OfferedTool | None:
    """A call to a tool that is not listed may pass, but never its policy."""
    tool = OfferedTool(call.name, b"null", call.namespace, is_listed=False)
    return tool if _unlisted_tools_pass(context) and not call.opaque and context.registration_of(tool) else None


def _unlisted_tools_pass(context: RequestContext) -> bool:
    return context.offered.open_ended or context.settings.unknown_tools == "pass"


def _from_name(call: Call, context: RequestContext, *, is_retry: bool) -> CheckedCall | None:
    """The call that a server has left in the name. Only a tool that is enforced may have its call changed."""
    inner = call_in_name(call, context.offered.names)
    if inner is None:
        return None
    item = check_name(replace(inner, sent_as=call), context, is_retry=is_retry)
    if item.spec is None or item.mode != "enforce":
        return None
    return replace(item, verdict=replace(item.verdict, repairs=[CALL_IN_NAME, *item.verdict.repairs]))


def _ruled_out(tool: OfferedTool, context: RequestContext) -> Fault | None:
    """Servers ignore `tool_choice`, so we keep it."""
    request = context.request
    if request.permits(tool) or (context.leaves_faults_to_agent and not context.registration_of(tool)):
        return None
    if request.tool_choice == "none":
        return Fault("choice", "no-calls")
    return Fault("choice", "not-chosen", detail=listed(request.chosen_tools))


def _on_unknown_tool(call: Call, verdict: Verdict, context: RequestContext) -> Verdict:
    if call.fault:
        return verdict
    if context.request.tool_choice == "none":
        return replace(verdict, faults=[Fault("choice", "no-calls")])
    may_exist = call.opaque or (call.name and _unlisted_tools_pass(context))
    if may_exist and not call.leaked:
        return Verdict.unchecked(call.arguments)
    if context.offered.has_search and _PLAIN_NAME.fullmatch(call.name):
        return _on_leak_to_unlisted_tool(call)
    return replace(verdict, faults=[unknown_tool(call.name, context.offered.names)])


def _on_leak_to_unlisted_tool(call: Call) -> Verdict:
    """With no schema to mend them by, the arguments must be sound as they are."""
    if is_whole_object(call.arguments):
        return Verdict(call.arguments, [RECOVERED], checked=False)
    return Verdict(call.arguments, [RECOVERED], [Fault("leaked", "refused")])


def _on_tool_without_schema(call: Call, verdict: Verdict) -> Verdict:
    if call.fault:
        return verdict
    if call.leaked:
        return replace(verdict, faults=[Fault("leaked", "refused")])
    if call.opaque:
        return Verdict.unchecked(call.arguments)
    return replace(Verdict.unchecked(call.arguments), repairs=verdict.repairs)
