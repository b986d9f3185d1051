"""Writes the request that tells the model what was wrong."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from proxy.dialects.base import Request
from proxy.dialects.neutral import NOTHING_SAID, ToolResult, Turn
from proxy.repair.advice import Advice, advise_all
from proxy.repair.excerpts import excerpt, listed
from proxy.repair.feedback import Feedback
from proxy.repair.findings import Fault
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.context import RequestContext
from proxy.session.echo import echoed
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget

_MAX_OUTSTANDING = 10
_MAX_QUOTED = 64 * 1024


class Told(NamedTuple):
    """What the model was told of one try. A `held` one had no fault of its own."""

    item: CheckedCall
    asked: Literal["reprompt", "held"]
    text: str


EarlierTries = Mapping[CheckedCall, list[CheckedCall]]


class Reprompter:
    """Each request begins with the app's own messages, unchanged, so that prompt caches hold."""

    def __init__(self, context: RequestContext) -> None:
        self.told: list[Told] = []
        self._context = context
        self._request = context.request
        """With the turns that have been answered so far."""

    def answer(self, latest: CheckedTurn, current: CheckedTurn, earlier: EarlierTries) -> Steps[Request]:
        """The model's `latest` turn, and a result for each call of it. If it has none, `current` is still wrong."""
        feedback = self._context.feedback
        if latest.has_stalled:
            return self._with_note(latest, feedback.say("stalled-reply", listed(self._context.offered.names)))
        if latest.doubt:
            return self._with_note(latest, feedback.on_markup(*latest.doubt))
        advice = yield from _advice_on(current.rejected)
        if latest.answer:
            return self._with_note(latest, feedback.on_answer(advice[latest.answer].faults))

        told = dict.fromkeys(current.calls, feedback.say("accepted"))
        for item, found in advice.items():
            told[item] = _rejection(item, found, earlier.get(item, []), feedback)

        # A call with no name, or one of an earlier turn, can have no result. A note tells of it.
        answerable = [item for item in latest.calls if item.call.name or item.call.opaque]
        unanswerable = [item for item in advice if item not in answerable]
        notes = [_reminder(item, told[item], feedback) for item in unanswerable[:_MAX_OUTSTANDING]]
        if len(current.calls) > 1 and self._context.request.allows_parallel_calls:
            notes.append(feedback.say("all-again"))
        note = "\n\n".join(notes)
        # Mistral refuses a user's turn straight after a tool's.
        if answerable and note:
            told[answerable[-1]] += f"\n\n{note}"

        self.told += [Told(item, "held" if item.passes else "reprompt", text) for item, text in told.items()]
        results = [ToolResult(item.call, echoed(item), told[item]) for item in answerable]
        # Providers refuse an assistant turn that is empty.
        text = latest.text if results or latest.text.strip() else NOTHING_SAID
        self._request = self._request.followed_by(latest.turn, text, results, note)
        return self._request

    def _with_note(self, latest: CheckedTurn, note: str) -> Request:
        """For a turn with no call that a result could answer."""
        self.told += [Told(item, "reprompt", note) for item in latest.calls]
        turn, text = latest.turn, latest.turn.text
        if not text.strip() and latest.is_doubted:
            # The call stood in the reasoning, which servers leave out of the prompt.
            text = excerpt("\n".join(f"{item.name} {item.call.arguments}" for item in latest.calls), _MAX_QUOTED)
        elif not text.strip():
            turn, text = Turn(), NOTHING_SAID
        self._request = self._request.followed_by(turn, text, [], note)
        return self._request


def _advice_on(calls: list[CheckedCall]) -> Steps[dict[CheckedCall, Advice]]:
    try:
        advice = yield from within_budget(size_of(calls), advise_all, [(item.verdict, item.spec) for item in calls])
    except OverBudget:
        advice = [Advice(item.verdict.faults) for item in calls]
    return dict(zip(calls, advice, strict=True))


def _rejection(item: CheckedCall, advice: Advice, earlier: list[CheckedCall], feedback: Feedback) -> str:
    """A model tends to fix one field and break another, or to send the same call again."""
    present = {fault.path for fault in advice.faults}
    faulted = [fault.path for tried in earlier for fault in tried.verdict.faults if fault.kind != "changed"]
    mended = [path for path in dict.fromkeys(faulted) if path and path not in present]
    # Beside a mere question, the reminder would read as a fault.
    reminders = [Fault("structure", "earlier", path) for path in mended] if item.verdict.faults_of_values else []
    rejection = feedback.rejection(advice.faults + reminders)
    is_stuck = any(faulted) and advice.open and not mended
    if is_stuck and not feedback.template:
        return f"{rejection}\n{feedback.form(item.name, advice)}"
    return rejection


def _reminder(item: CheckedCall, rejection: str, feedback: Feedback) -> str:
    if not item.name or item.is_ruled_out:
        return rejection
    return f"{feedback.say('outstanding', excerpt(item.name, 64))} {rejection}"
