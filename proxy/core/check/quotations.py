"""Says whether a call that is written as text may have been put there by someone other than the model."""

import re
from collections.abc import Sequence
from itertools import chain

from proxy.core.check.repeats import values_in
from proxy.core.model.budget import within_budget
from proxy.core.model.context import Context
from proxy.core.model.history import Role
from proxy.core.model.reply import Call
from proxy.core.read.leaks.copies import count_copied
from tool_registry.budget import OverBudget, tick


def is_copied(marks: tuple[tuple[str, ...], ...], context: Context, only_role: Role | None = None) -> bool:
    """Whether the model may only repeat what stands in the conversation, or in a tool's description."""
    return copies_among(marks, context, only_role) > 0


def copies_among(marks: Sequence[tuple[str, ...]], context: Context, only_role: Role | None = None) -> int:
    texts = [message.text for message in context.history.messages if only_role in (None, message.role)]
    if only_role is None:
        texts.append(bytes(context.prompt.tools_text).decode(errors="replace"))
    try:
        return within_budget(sum(map(len, texts)), count_copied, marks, texts)
    except OverBudget:
        return len(marks)


def is_planted(calls: list[Call], context: Context) -> bool:
    """Whether one tool's result holds the name and all the values of one of the calls, in whatever form."""
    results = [message.text for message in context.history.messages if message.role == "tool"]
    if not calls or not results:
        return False
    try:
        size = sum(map(len, results)) + sum(len(call.arguments) for call in calls)
        return within_budget(size, _is_dictated, calls, results)
    except OverBudget:
        return True


def _is_dictated(calls: list[Call], results: list[str]) -> bool:
    texts = [text.casefold() for text in results]
    for name in {call.name for call in calls}:
        tick()
        # Not `read` in README.md. In a result that is JSON, the name may follow an escape such as \n.
        is_named_in = re.compile(rf"(?:(?<!\w)|(?<=\\[nrt])){re.escape(name.casefold())}(?!\w)").search
        values = [values_in(call.arguments).values() for call in calls if call.name == name]
        if count_copied([tuple(chain.from_iterable(own)) for own in values], filter(is_named_in, texts)):
            return True
    return False
