"""Writes the request that tells the model what was wrong."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import msgspec

from proxy.dialects.base import Request
from proxy.dialects.neutral import ToolResult
from proxy.repair.advice import Advice, advise_all
from proxy.repair.excerpts import excerpt, listed
from proxy.repair.feedback import Feedback
from proxy.repair.findings import Call, Fault
from proxy.session.calls import CallHistory, CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget

_MAX_OUTSTANDING = 10
_MAX_QUOTED = 64 * 1024
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]+")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Told(NamedTuple):
    """What the model was told of one try."""

    item: CheckedCall
    asked: Literal["reprompt", "push", "held"]
    text: str


class Reprompter:
    """Each request begins with the app's own messages, unchanged, so that prompt caches hold."""

    def __init__(self, context: RequestContext) -> None:
        self.told: list[Told] = []
        self._context = context
        self._request = context.request
        """With the turns that have been answered so far."""

    def answer(self, latest: CheckedTurn, rejected: list[CallHistory]) -> Steps[Request]:
        """The model's turn, and a result for each call of it."""
        feedback = self._context.feedback
        if latest.has_stalled:
            self._request = self._with_note(latest, feedback.say("stalled-reply", listed(self._context.offered.names)))
        elif latest.is_doubted:
            self._request = self._with_note(latest, feedback.say("unconfirmed-question"))
        elif latest.answer:
            advice = yield from _advice_on([history for history in rejected if history.last is latest.answer])
            note = feedback.on_answer([fault for found in advice.values() for fault in found.faults])
            self._request = self._with_note(latest, note)
        else:
            calls = [history for history in rejected if not history.last.is_answer]
            advice = yield from _advice_on(calls)
            told = {history.last: _rejection(history, advice[history], feedback) for history in calls}
            self._request = self._with_results(latest, told)
        return self._request

    def push(self, rejected: list[CallHistory]) -> Steps[Request]:
        """No bad turn for the model to copy, and in its place each call as a form to fill in."""
        feedback = self._context.feedback
        advice = yield from _advice_on(rejected[:_MAX_OUTSTANDING])
        forms = [feedback.push(history.last.name, found) for history, found in advice.items()]
        self.told += [Told(history.last, "push", form) for history, form in zip(advice, forms, strict=True)]
        return self._context.request.with_note("\n\n".join(forms))

    def _with_note(self, latest: CheckedTurn, note: str) -> Request:
        turn = latest.turn
        self.told += [Told(item, "reprompt", note) for item in latest.calls]
        if turn.text.strip():
            return self._request.followed_by(turn, turn.text, [], note)
        if not latest.is_doubted:
            return self._request.with_note(note)
        # The call stood in the reasoning, which servers leave out of the prompt.
        written = "\n".join(f"{item.name} {item.call.arguments}" for item in latest.calls)
        return self._request.followed_by(turn, excerpt(written, _MAX_QUOTED), [], note)

    def _with_results(self, latest: CheckedTurn, told: Mapping[CheckedCall, str]) -> Request:
        feedback = self._context.feedback
        answerable = [item for item in latest.calls if item.call.name or item.call.opaque]
        otherwise = feedback.say("ambiguous" if latest.is_ambiguous else "accepted")
        results = [ToolResult(item.call, _for_history(item), told.get(item, otherwise)) for item in answerable]
        unanswered = [item for item in told if item not in answerable]
        note = "\n\n".join(_reminder(item, told[item], feedback) for item in unanswered[:_MAX_OUTSTANDING])
        self.told += [Told(item, "reprompt", rejection) for item, rejection in told.items()]
        self.told += [Told(item, "held", otherwise) for item in answerable if item not in told]
        # Mistral refuses a user's turn straight after a tool's.
        if results and note:
            results[-1] = replace(results[-1], result=f"{results[-1].result}\n\n{note}")
        # Providers refuse an assistant turn that is empty.
        text = latest.text if results or latest.text.strip() else "…"
        return self._request.followed_by(latest.turn, text, results, note)


def _advice_on(rejected: list[CallHistory]) -> Steps[dict[CallHistory, Advice]]:
    calls = [history.last for history in rejected]
    try:
        advice = yield from within_budget(size_of(calls), advise_all, [(item.verdict, item.spec) for item in calls])
    except OverBudget:
        advice = [Advice(item.verdict.faults) for item in calls]
    return dict(zip(rejected, advice, strict=True))


def _rejection(history: CallHistory, advice: Advice, feedback: Feedback) -> str:
    """A model tends to fix one field and break another, or to send the same call again."""
    present = {fault.path for fault in advice.faults}
    earlier = [fault for item in history.tries[:-1] for fault in item.verdict.faults if fault.kind != "changed"]
    mended = dict.fromkeys(fault.path for fault in earlier if fault.path and fault.path not in present)
    faults = advice.faults + [Fault("structure", "earlier", path) for path in mended]
    rejection = feedback.rejection(faults)
    is_stuck = history.attempts > 1 and advice.open and not mended
    if is_stuck and not feedback.template:
        return f"{rejection}\n{feedback.form('again', history.last.name, advice)}"
    return rejection


def _reminder(item: CheckedCall, rejection: str, feedback: Feedback) -> str:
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
    return replace(call, name=name, arguments=_arguments_for_history(item))


def _arguments_for_history(item: CheckedCall) -> str:
    verdict, sent = item.verdict, item.call.arguments
    was_checked = item.spec is not None and item.mode == "enforce" and not item.call.fault
    if was_checked and not verdict.faults_of_values:
        return verdict.arguments
    if was_checked and verdict.readable is None:
        return "{}"
    return sent if _is_json_object(sent) else "{}"


def _is_json_object(arguments: str) -> bool:
    try:
        _OBJECT.decode(arguments)
    except (ValueError, RecursionError):
        return False
    return True
