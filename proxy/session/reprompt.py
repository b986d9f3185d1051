"""Writes the request that tells the model what was wrong."""

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from proxy.dialects.base import Request
from proxy.dialects.neutral import ToolResult
from proxy.repair.excerpts import excerpt
from proxy.repair.feedback import Feedback
from proxy.repair.findings import Call
from proxy.session.calls import CallHistory, CheckedCall, CheckedTurn

_MAX_OUTSTANDING = 10
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]+")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


def reprompt(
    request: Request,
    latest: CheckedTurn,
    rejected: list[CallHistory],
    remarks: Mapping[CheckedCall, str],
    feedback: Feedback,
) -> Request:
    """The request, then the model's turn and a result for each call. A remark names a sentence to say instead."""
    if latest.is_doubted:
        return request.followed_by(latest.turn, latest.turn.text, [], feedback.say("unconfirmed-question"))
    answerable = [item for item in latest.calls if item.call.name or item.call.opaque]
    results = [ToolResult(item.call, _for_history(item), _result(item, remarks, feedback)) for item in answerable]
    unanswered = [history.last for history in rejected if history.last not in answerable]
    note = "\n\n".join(_reminder(item, feedback) for item in unanswered[:_MAX_OUTSTANDING])
    # Mistral refuses a user's turn straight after a tool's.
    if results and note:
        results[-1] = replace(results[-1], result=f"{results[-1].result}\n\n{note}")
    # Providers refuse an assistant turn that is empty.
    text = latest.text if results or latest.text.strip() else "…"
    return request.followed_by(latest.turn, text, results, note)


def _result(item: CheckedCall, remarks: Mapping[CheckedCall, str], feedback: Feedback) -> str:
    if item in remarks:
        return feedback.say(remarks[item])
    if item.passes:
        return feedback.say("accepted")
    return feedback.rejection(item.verdict.faults)


def _reminder(item: CheckedCall, feedback: Feedback) -> str:
    rejection = feedback.rejection(item.verdict.faults)
    if not item.name or item.is_ruled_out:
        return rejection
    return f"{feedback.say('outstanding', excerpt(item.name, 64))} {rejection}"


def _for_history(item: CheckedCall) -> Call:
    """Providers refuse a history with an odd name, or with arguments that are not a JSON object."""
    if item.call.opaque:
        return item.call
    # A server that made a function call of a custom one may know no other kind.
    call = replace(item.as_delivered(), custom_input=None)
    name = item.tool.name if item.tool else _NOT_IN_A_NAME.sub("_", call.name)[:64]
    is_known_good = item.spec is not None and item.mode == "enforce" and not item.verdict.faults
    is_unreadable = item.spec is not None and item.verdict.mended is None and not item.passes
    if is_known_good or (not is_unreadable and _is_json_object(call.arguments)):
        return replace(call, name=name)
    return replace(call, name=name, arguments="{}")


def _is_json_object(arguments: str) -> bool:
    try:
        _OBJECT.decode(arguments)
    except (ValueError, RecursionError):
        return False
    return True
