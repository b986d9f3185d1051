"""Writes the request that tells the model what was wrong."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from proxy.dialects.base import Request
from proxy.dialects.neutral import ToolResult
from proxy.repair.advice import Advice, advise_all
from proxy.repair.excerpts import excerpt, listed
from proxy.repair.feedback import Feedback
from proxy.repair.findings import Fault
from proxy.session.call_history import CallHistory
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.echo import echoed
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget
from tool_registry.values import Path

_MAX_OUTSTANDING = 10
_MAX_QUOTED = 64 * 1024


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
        if latest.has_stalled or latest.is_doubted or latest.answer:
            note = yield from self._note_on(latest, rejected)
            self._request = self._with_note(latest, note)
        else:
            advice = yield from _advice_on([history for history in rejected if not history.last.is_answer])
            feedback = self._context.feedback
            told = {history.last: _rejection(history, found, feedback) for history, found in advice.items()}
            self._request = self._with_results(latest, told)
        return self._request

    def push(self, rejected: list[CallHistory]) -> Steps[Request]:
        """No bad turn for the model to copy, and in its place each call as a form to fill in."""
        feedback = self._context.feedback
        advice = yield from _advice_on(rejected[:_MAX_OUTSTANDING])
        forms = [feedback.push(history.last.name, found) for history, found in advice.items()]
        self.told += [Told(history.last, "push", form) for history, form in zip(advice, forms, strict=True)]
        return self._context.request.with_note("\n\n".join(forms))

    def _note_on(self, latest: CheckedTurn, rejected: list[CallHistory]) -> Steps[str]:
        """For a turn with no call that a result could answer."""
        feedback = self._context.feedback
        if latest.has_stalled:
            return feedback.say("stalled-reply", listed(self._context.offered.names))
        if latest.is_doubted:
            return feedback.say("unconfirmed-question")
        advice = yield from _advice_on([history for history in rejected if history.last is latest.answer])
        return feedback.on_answer([fault for found in advice.values() for fault in found.faults])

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
        self.told += [Told(item, "reprompt", rejection) for item, rejection in told.items()]
        results = []
        for item in answerable:
            results.append(ToolResult(item.call, echoed(item), told.get(item, otherwise)))
            if item not in told:
                self.told.append(Told(item, "held", otherwise))
        note = _reminders({item: told[item] for item in told if item not in answerable}, feedback)
        return self._followed_by(latest, results, note)

    def _followed_by(self, latest: CheckedTurn, results: list[ToolResult], note: str) -> Request:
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
    mended = _mended_paths(history, advice)
    faults = advice.faults + [Fault("structure", "earlier", path) for path in mended]
    rejection = feedback.rejection(faults)
    is_stuck = history.attempts > 1 and advice.open and not mended
    if is_stuck and not feedback.template:
        return f"{rejection}\n{feedback.form('again', history.last.name, advice)}"
    return rejection


def _mended_paths(history: CallHistory, advice: Advice) -> list[Path]:
    present = {fault.path for fault in advice.faults}
    earlier = [fault for item in history.tries[:-1] for fault in item.verdict.faults if fault.kind != "changed"]
    return list(dict.fromkeys(fault.path for fault in earlier if fault.path and fault.path not in present))


def _reminders(unanswered: Mapping[CheckedCall, str], feedback: Feedback) -> str:
    """Of the rejected calls that the latest turn has no try at."""
    first = list(unanswered)[:_MAX_OUTSTANDING]
    return "\n\n".join(_reminder(item, unanswered[item], feedback) for item in first)


def _reminder(item: CheckedCall, rejection: str, feedback: Feedback) -> str:
    if not item.name or item.is_ruled_out:
        return rejection
    return f"{feedback.say('outstanding', excerpt(item.name, 64))} {rejection}"
