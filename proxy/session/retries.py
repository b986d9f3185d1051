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
    # Markup that a retry may only have quoted is no try at a call.
    earlier = [turns[0], *(turn for turn in turns[1:] if turn.calls and not turn.is_doubted)]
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

    is_sent_again = not comparisons[-1].differences and all(fault in told for _, fault in questions)
    # An answer runs nothing, and a model rewords it each time that it writes it.
    is_meant = is_sent_again or retry.answer is not None

    calls = list(retry.calls)
    for position, fault in dict.fromkeys(refusals if is_meant else refusals + questions):
        # The reply waits as a whole, so this holds for a tool in shadow mode too.
        calls[position] = replace(calls[position].with_fault(fault), mode="enforce", is_left_to_agent=False)
    return replace(retry, calls=calls, successors=comparisons[0].successors, differences=comparisons[0].differences)
