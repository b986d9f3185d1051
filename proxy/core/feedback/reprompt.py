"""Writes what the model is told of a turn that did not go out."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

from proxy.core.feedback.advice import Advice, advise_all
from proxy.core.feedback.messages import Feedback
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import Checked, CheckedCall, CheckedTurn, size_of
from proxy.core.model.choice import Choice
from proxy.core.model.context import Context
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault
from proxy.core.model.reply import NOTHING_SAID, Call, ToolResult, Turn
from proxy.core.read.lenient import is_json_object
from tool_registry.budget import OverBudget

_MAX_OUTSTANDING = 10
_MAX_QUOTED = 64 * 1024
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]+")


class Told(NamedTuple):
    """What the model was told of one try. A `held` one had no fault of its own."""

    item: Checked
    asked: Literal["reprompt", "held"]
    text: str


class Reprompt(NamedTuple):
    """What is added to the conversation: `turn` with `text` for its text, then the results, or else the note."""

    turn: Turn
    text: str
    results: list[ToolResult]
    note: str
    told: list[Told]


def write_reprompt(choice: Choice, context: Context) -> Reprompt:
    feedback = Feedback(context.settings.language, context.settings.feedback_template)
    latest, current = choice.latest, choice.current
    if latest.has_stalled or latest.stops_short:
        have_run = list(dict.fromkeys(call.name for call in latest.results.ever))
        note = feedback.on_no_call(
            context.offered.names, have_run, is_announced=latest.stops_short, is_forced=context.forces_a_call
        )
        return _with_note(latest, note)
    if latest.doubt:
        return _with_note(latest, feedback.on_markup(*latest.doubt))

    rejected = current.rejected
    try:
        advice = within_budget(size_of(rejected), advise_all, [(item.verdict, item.spec) for item in rejected])
    except OverBudget:
        advice = [Advice(item.verdict.faults) for item in rejected]
    if latest.answer:
        return _with_note(latest, feedback.on_answer(advice[0].faults))

    earlier_tries = {}
    for position in range(len(choice.first.items)):
        *before, last = choice.tries_at(position)
        earlier_tries[last] = before
    texts = dict.fromkeys(current.items, feedback.say("accepted"))
    for item, found in zip(rejected, advice, strict=True):
        texts[item] = _rejection(item, found, earlier_tries.get(item, []), feedback)

    # Only a call of the latest turn can have a result, and only if it has a name. A note tells of all else.
    answerable = [item for item in latest.calls if item.call.name or item.call.opaque]
    notes: list[str] = []
    for item in rejected:
        if item not in answerable and len(notes) < _MAX_OUTSTANDING:
            is_outstanding = item.name and not item.is_ruled_out
            opening = f"{feedback.say('outstanding', excerpt(item.name, 64))} " if is_outstanding else ""
            notes.append(opening + texts[item])
    if len(current.items) > 1 and context.prompt.allows_parallel_calls:
        notes.append(feedback.say("all-again"))
    note = "\n\n".join(notes)
    # Mistral refuses a user's turn straight after a tool's.
    if answerable and note:
        texts[answerable[-1]] += f"\n\n{note}"

    results = [ToolResult(item.call, _echoed(item), texts[item]) for item in answerable]
    told = [Told(item, "held" if item.passes else "reprompt", text) for item, text in texts.items()]
    # Providers refuse an assistant turn that is empty.
    text = latest.text if results or latest.text.strip() else NOTHING_SAID
    return Reprompt(latest.turn, text, results, note, told)


def _with_note(latest: CheckedTurn, note: str) -> Reprompt:
    """For a turn with no call that a result could answer."""
    turn, text = latest.turn, latest.turn.text
    if not text.strip() and latest.doubt:
        # The call stood in the reasoning, which servers leave out of the prompt.
        text = excerpt("\n".join(f"{item.name} {item.sent}" for item in latest.items), _MAX_QUOTED)
    elif not text.strip():
        turn, text = Turn(), NOTHING_SAID
    return Reprompt(turn, text, [], note, [Told(item, "reprompt", note) for item in latest.items])


def _rejection(item: Checked, advice: Advice, earlier: list[Checked], feedback: Feedback) -> str:
    """A model tends to fix one field and break another, or to send the same call again."""
    present = {fault.path for fault in advice.faults}
    faulted = [fault.path for tried in earlier for fault in tried.verdict.faults if fault.kind != "changed"]
    put_right = [path for path in dict.fromkeys(faulted) if path and path not in present]
    # Beside a mere question, the reminder would read as a fault.
    reminders = [Fault("structure", "earlier", path) for path in put_right] if item.verdict.faults_of_values else []
    rejection = feedback.rejection(advice.faults + reminders)
    is_stuck = any(faulted) and advice.open and not put_right
    if is_stuck and not feedback.template:
        return f"{rejection}\n{feedback.form(item.name, advice)}"
    return rejection


def _echoed(item: CheckedCall) -> Call:
    """Providers refuse a history with an odd name, or with arguments that are not a JSON object."""
    if item.call.opaque:
        return item.call
    verdict = item.verdict
    was_checked = item.spec is not None and item.mode == "enforce" and not item.call.fault
    if was_checked and not verdict.faults_of_values:
        arguments = verdict.arguments
    elif (was_checked and verdict.repaired is None) or not is_json_object(item.sent):
        arguments = "{}"
    else:
        arguments = item.sent
    name = item.name if item.tool else _NOT_IN_A_NAME.sub("_", item.name)[:64]
    # A server that made a function call of a custom one may know no other kind.
    return replace(item.as_delivered(), name=name, arguments=arguments, custom_input=None)
