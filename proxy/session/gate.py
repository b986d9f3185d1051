"""The one gate. Whatever reaches the app as a call or a structured answer has passed `through_gate`.

It asks one thing of each: were the policies that the app could take it to fall under shown to hold? It does not
matter by which way it came, or why a check was left out.
"""

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from proxy.dialects.envelope import text_at
from proxy.errors import ProxyError
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import Fault
from proxy.repair.names import MAX_NAME_LENGTH
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.context import RequestContext
from proxy.session.decisions import Decision
from tool_registry.tool import Tool

_PART_OF_A_NAME = re.compile(r"[\w-]+")
_NO_LETTER = re.compile(r"[^\w*?]|_")


def through_gate(decision: Decision, context: RequestContext) -> Decision:
    """Raises ProxyError for what may not go. Earlier steps ask `may_pass`, so that they can find a better ending."""
    if not context.guarded_tools:
        return decision
    for item in filter(None, (*decision.going, decision.fallback)):
        if not may_pass(item, context):
            raise _refusal(f"the call to {excerpt(item.name, 64)}")

    # Where JSON is asked for, an app reads any text as the answer, and one that is cut off as a part of it.
    final = decision.final
    is_answer = any(item.is_answer for item in decision.going)
    if not context.guards_the_answer or is_answer or "{" not in final.text + final.addition:
        return decision
    if not final.calls:
        raise _refusal("the answer")
    return decision._replace(final=replace(final, text="", addition=""))


def may_pass(item: CheckedCall, context: RequestContext) -> bool:
    """A verdict with no fault shows that all the conditions of its tool held for just these arguments."""
    is_proven = item.mode == "enforce" and not item.verdict.faults and not item.call.opaque
    shown = {condition.policy for condition in item.conditions if condition.guards} if is_proven else set()
    return all(tool.name in shown for tool in _policies_over(item, context))


def with_unchecked_rejected(turn: CheckedTurn, context: RequestContext) -> CheckedTurn:
    """The gate would refuse those calls, and the model may yet send them in a form that can be checked."""
    if not context.guarded_tools:
        return turn
    judged = []
    for item in turn.calls:
        if item.passes and not may_pass(item, context):
            fault = Fault("name", "uncheckable", detail=_policies_over(item, context)[0].name)
            item = replace(item.with_fault(fault), mode="enforce", is_left_to_agent=False)
        judged.append(item)
    return replace(turn, calls=judged)


def _policies_over(item: CheckedCall, context: RequestContext) -> list[Tool]:
    if item.tool and item.tool.is_listed:
        registration = context.registration_of(item.tool)
        if registration is None or context.mode_of(item.tool) != "enforce":
            return []
        names = {condition.policy for condition in registration.tool.guards}
        return [context.registered.tools[name].tool for name in sorted(names)]

    # The model wrote this name, and the app may put it right by itself. A provider's own call has only its type.
    wire = item.call.wire or {}
    written = item.call.name or text_at(wire, "name") or text_at(wire, "type").removesuffix("_call")
    written = f"{item.call.namespace}.{written}"[: 2 * MAX_NAME_LENGTH]
    spellings = {_letters(spelling) for spelling in (written, *_PART_OF_A_NAME.findall(written))}
    return [
        tool
        for tool in context.guarded_tools
        if any(fnmatchcase(spelling, _letters(name)) for name in (tool.name, *tool.match) for spelling in spellings)
    ]


def _letters(name: str) -> str:
    return _NO_LETTER.sub("", name).casefold()


def _refusal(subject: str) -> ProxyError:
    return ProxyError(422, "tool_call_invalid", f"model: {subject} was not shown to keep its policy", final=True)
