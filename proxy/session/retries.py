"""What a retry may do. It is judged as a whole reply, and what it changes has to be meant."""

from dataclasses import replace

from proxy.repair.findings import CONFIRMABLE, TOO_COSTLY, Fault
from proxy.session.calls import CheckedTurn
from proxy.session.commands import Steps, within_budget
from proxy.session.comparison import Comparison, Difference, compare_all
from proxy.session.verdicts import size_of
from tool_registry.budget import OverBudget


def held_to_earlier(retry: CheckedTurn, turns: list[CheckedTurn]) -> Steps[CheckedTurn]:
    """The retry, with a fault for each difference from the earlier `turns` that keeps it from going out."""
    earlier = [turn for turn in turns if turn.calls]
    replies = [turn.calls for turn in earlier]
    try:
        size = size_of(retry.calls) * len(replies) + sum(map(size_of, replies))
        comparisons = yield from within_budget(size, compare_all, replies, retry.calls)
    except OverBudget:
        comparisons = [Comparison(differences=[Difference(0, TOO_COSTLY)]) for _ in earlier]

    refusals: list[Difference] = []
    questions: list[Difference] = []
    told: set[Fault] = set()
    for turn, comparison in zip(earlier, comparisons, strict=True):
        # What the model was asked about, it may take back.
        objections = {fault for item in turn.calls for fault in item.verdict.faults if fault.kind == "changed"}
        told |= objections
        for difference in comparison.differences:
            if difference.fault.code not in CONFIRMABLE:
                if all(fault.code in CONFIRMABLE for fault in objections):
                    refusals.append(difference)
            elif not objections:
                questions.append(difference)

    last = comparisons[-1]
    repeats_the_last = len(last.successors) == len(retry.calls) and not last.differences
    is_sent_again = repeats_the_last and all(fault in told for _, fault in questions)
    # An answer runs nothing, and a model rewords it each time that it writes it.
    is_meant = is_sent_again or retry.answer is not None

    calls = list(retry.calls)
    for position, fault in dict.fromkeys(refusals if is_meant else refusals + questions):
        # The reply waits as a whole, so this holds for a tool in shadow mode too.
        calls[position] = replace(calls[position].with_fault(fault), mode="enforce", is_left_to_agent=False)
    first = comparisons[0]
    return replace(
        retry,
        calls=calls,
        successors=first.successors,
        differences=first.differences,
        brings_new_calls=len(set(last.successors.values())) < len(retry.calls),
    )
