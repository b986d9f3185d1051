"""The one gate. Whatever reaches the app as a call or a structured answer has passed `through_gate`.

It asks one thing of each: were the policies that the app could take it to fall under shown to hold? It does not
matter by which way it came, or why a check was left out.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from proxy.core.model.checked import Checked, CheckedAnswer, CheckedCall
from proxy.core.model.context import Context
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault
from proxy.core.model.names import MAX_NAME_LENGTH
from proxy.core.model.reply import FinalChoice
from proxy.errors import ProxyError
from tool_registry.policy import Check, Limit

_PART_OF_A_NAME = re.compile(r"[\w-]+")
_NO_LETTER = re.compile(r"[^\w*?]|_")


def through_gate(reply: FinalChoice, items: Sequence[Checked], context: Context) -> FinalChoice:
    """`items` are what `reply` delivers. Raises ProxyError for what may not go.

    Earlier steps ask `may_pass`, so that they can find a better ending.
    """
    for item in items:
        if not (may_pass(item, context) and is_cleared(item)):
            raise _refusal(f"the call to {excerpt(item.name, 64)}")

    # Where JSON is asked for, an app reads any text as the answer, and one that is cut off as a part of it.
    is_answer = any(isinstance(item, CheckedAnswer) for item in items)
    if not context.guards_the_answer or is_answer or "{" not in reply.text + reply.addition:
        return reply
    if not reply.calls:
        raise _refusal("the answer")
    return replace(reply, text="", addition="")


def may_pass(item: Checked, context: Context) -> bool:
    """A verdict with no fault shows that all the conditions of its tool held for just these arguments."""
    shown = set()
    if item.mode == "enforce" and not item.verdict.faults:
        shown = {condition.policy for condition in item.conditions if condition.guards}
    return shown.issuperset(_policies_over(item, context))


def is_cleared(item: Checked) -> bool:
    """A limit, a check and an approval are settled outside the core. For those, no fault is not proof enough."""
    if item.mode != "enforce":
        return True
    settled = {result.rule for result in item.verdict.rules}
    owed = [rule for rule in item.conditions if rule.guards and isinstance(rule.test, Limit | Check)]
    return settled.issuperset(owed) and not item.verdict.awaited


def unless_uncheckable(item: Checked, context: Context) -> Checked:
    """Rejects what the gate would refuse, since the model may yet send it in a form that can be checked."""
    if item.passes and not may_pass(item, context):
        return item.rejected_for(Fault("name", "uncheckable", detail=_policies_over(item, context)[0]))
    return item


def _policies_over(item: Checked, context: Context) -> list[str]:
    """By the names that they are registered under."""
    if isinstance(item, CheckedAnswer) or (item.tool and item.tool.is_listed):
        registered = item.terms.registered
        if registered is None or item.terms.mode != "enforce":
            return []
        return sorted({condition.policy for condition in registered.guards})

    # The model wrote this name, and the app may put it right by itself.
    written = item.name
    if isinstance(item, CheckedCall):
        written = f"{item.call.namespace}.{item.call.name or item.call.other_name}"
    written = written[: 2 * MAX_NAME_LENGTH]
    spellings = {_letters(spelling) for spelling in (written, *_PART_OF_A_NAME.findall(written))}
    policies = []
    for tool in context.guarded_tools:
        patterns = map(_letters, (tool.name, *tool.match))
        if any(fnmatchcase(spelling, pattern) for pattern in patterns for spelling in spellings):
            policies.append(tool.name)
    return policies


def _letters(name: str) -> str:
    return _NO_LETTER.sub("", name).casefold()


def _refusal(subject: str) -> ProxyError:
    return ProxyError(422, "tool_call_invalid", f"model: {subject} was not shown to keep its policy", final=True)
