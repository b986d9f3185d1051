"""What a retry may do. It is judged as a whole reply, and what it changes has to be meant."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from proxy.core.check.repeats import repeats
from proxy.core.decide.comparison import Comparison, Difference, compare_all
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import Checked, CheckedCall, CheckedTurn, size_of
from proxy.core.model.choice import Choice
from proxy.core.model.context import Context
from proxy.core.model.findings import ALREADY_RUN, CONFIRMABLE, TOO_COSTLY, Fault
from proxy.core.model.history import PastCall
from proxy.core.model.reply import NOTHING_SAID
from tool_registry.budget import OverBudget


def with_retry(choice: Choice, retry: CheckedTurn, context: Context) -> Choice:
    was_asked_about_markup = choice.latest.doubt is not None
    text_reply = choice.text_reply
    # A turn that stops short is asked about once. Unless that leads to a good call, the app gets it as it was.
    stop = next((turn for turn in choice.turns if turn.stops_short), None)
    # What the model says to our question is an answer to us. The app gets the reply that was asked about.
    answers_us = stop is not None or (was_asked_about_markup and text_reply is not None)
    if retry.stops_short and answers_us:
        retry = CheckedTurn(retry.turn, retry.text)

    if not retry.items or retry.doubt:
        # A small model may copy what stands for its empty turn.
        said = retry.turn.text.replace(NOTHING_SAID, "").strip()
        has_text_for_the_app = retry.turn.refusal or (said and not context.forces_a_call)
        if has_text_for_the_app and not answers_us:
            text_reply = retry
        is_to_be_asked_about = retry.doubt is not None and not was_asked_about_markup and stop is None
        return Choice((*choice.turns, retry), text_reply, text_reply is not None and not is_to_be_asked_about)

    earlier = [turn.items for turn in choice.turns if turn.items]
    try:
        size = size_of(retry.items) * len(earlier) + sum(map(size_of, earlier))
        comparisons = within_budget(size, compare_all, earlier, retry.items)
    except OverBudget:
        comparisons = [Comparison(differences=[Difference(0, TOO_COSTLY)]) for _ in earlier]

    # Our question must not bring about a call that the model had not written.
    brings_new_calls = len(set(comparisons[-1].successors.values())) < len(retry.items)
    if was_asked_about_markup and text_reply and brings_new_calls:
        return Choice((*choice.turns, CheckedTurn(retry.turn, retry.text)), text_reply, ends_in_text=True)

    items = list(retry.items)
    # Nor may it make a call run twice.
    idle = next((turn for turn in choice.turns if turn.has_stalled or turn.stops_short or turn.doubt), None)
    repeated = _positions_of_repeats(items, idle.results.of_this_task) if idle else []
    for position in repeated:
        items[position] = items[position].rejected_for(ALREADY_RUN)
    for position, fault in _unmeant(retry, earlier, comparisons):
        items[position] = items[position].rejected_for(fault)
    first = comparisons[0]
    retry = replace(retry, items=items, successors=first.successors, differences=first.differences)
    if repeated:
        return Choice((*choice.turns, retry), stop or idle, ends_in_text=True)
    return Choice((*choice.turns, retry), retry if retry.stops_short else stop)


def _positions_of_repeats(items: list[Checked], past: Sequence[PastCall]) -> list[int]:
    """As sent, or as repaired."""
    positions, forms = [], []
    for position, item in enumerate(items):
        if isinstance(item, CheckedCall):
            # A custom call has no arguments, and to have none would make it a repeat of any.
            written = {item.sent, item.verdict.repaired or item.sent}
            for arguments in {item.custom_input} if item.custom_input else written:
                positions.append(position)
                forms.append((item.name, arguments))
    return sorted(set(compress(positions, repeats(forms, past))))


def _unmeant(retry: CheckedTurn, earlier: list[Sequence[Checked]], comparisons: list[Comparison]) -> list[Difference]:
    """The differences from the earlier turns that keep the retry from going out."""
    refusals: list[Difference] = []
    questions: list[Difference] = []
    told: set[Fault] = set()
    for items, comparison in zip(earlier, comparisons, strict=True):
        # What the model was asked about, it may take back.
        objections = {fault for item in items for fault in item.verdict.faults if fault.kind == "changed"}
        told |= objections
        for difference in comparison.differences:
            if difference.fault.code not in CONFIRMABLE:
                if all(fault.code in CONFIRMABLE for fault in objections):
                    refusals.append(difference)
            elif not objections:
                questions.append(difference)

    last = comparisons[-1]
    repeats_the_last = len(last.successors) == len(retry.items) and not last.differences
    is_sent_again = repeats_the_last and all(fault in told for _, fault in questions)
    # An answer runs nothing, and a model rewords it each time that it writes it.
    is_meant = is_sent_again or retry.answer is not None
    return list(dict.fromkeys(refusals if is_meant else refusals + questions))
