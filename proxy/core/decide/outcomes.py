"""What became of each call of a choice, for the reply's report and the records. It decides nothing."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from proxy.core.decide.decisions import Deliver, Ending, Final
from proxy.core.feedback.reprompt import Told
from proxy.core.model.checked import Checked, CheckedAnswer
from proxy.core.model.choice import Choice
from proxy.core.model.findings import STOPPED, Fault, Outcome

CallSource = Literal["first-reply", "joined", "change-of-course", "fallback"]


class CallEnd(Struct):
    """One call that the model wanted to make, each of its tries at it, and how it ended."""

    tries: list[Checked]
    ending: Ending
    outcome: Outcome
    """The ending in a word, with what it took."""
    attempts: int = 1
    source: CallSource = "first-reply"
    changes: Sequence[Fault] = ()
    """The fields that had no fault, and that the model changed and stood by."""
    told: Sequence[Told] = ()
    """All that the model was told of the choice's calls."""
    instead: Sequence[Checked] = ()
    """What the app got, if it did not get this call."""
    choice: int = 0
    """Which of the reply's choices it is of."""

    @property
    def is_enforced(self) -> bool:
        """A retry may turn a call to an unknown tool into one to a tool in shadow mode."""
        return self.tries[0].mode == "enforce" or self.tries[-1].mode == "enforce"


def call_ends(choice: Choice, decision: Final, retries: int = 0, told: Sequence[Told] = ()) -> list[CallEnd]:
    """Those of the first turn, then those that the last turn added, then what stayed text, and a fallback."""
    first, current = choice.first, choice.current
    ends = []
    for position in range(len(first.items)):
        end = _end_of(choice.tries_at(position), "first-reply", decision, retries, told)
        if end.outcome == "reprompted":
            successor = current.successors.get(position)
            end.changes = [fault for at, fault in current.differences if at == successor and fault.path]
        ends.append(end)
    if current is not first and not current.doubt:
        source: CallSource = "joined" if current.successors else "change-of-course"
        for position, item in enumerate(current.items):
            if position not in current.successors.values():
                ends.append(_end_of([item], source, decision, retries, told))
    for item in first.observed:
        ends.append(
            CallEnd([item], "observed" if isinstance(item, CheckedAnswer) else "left-as-text", item.verdict.outcome)
        )
    if fallback := decision.fallback:
        ends.append(CallEnd([fallback], "delivered", fallback.verdict.outcome, source="fallback"))
    return ends


def _end_of(
    every_try: list[Checked], source: CallSource, decision: Final, retries: int, told: Sequence[Told]
) -> CallEnd:
    # A good call that is only sent again with the others is no new try.
    tries = every_try[:1]
    was_asked_for = source != "first-reply" or not tries[0].passes
    for item in every_try[1:]:
        was_asked_for = was_asked_for or not item.passes
        if not (item.passes and tries[-1].passes and item.sent == tries[-1].sent):
            tries.append(item)

    last, ending = every_try[-1], decision.ending
    instead: Sequence[Checked] = [decision.fallback] if decision.fallback else decision.delivered
    outcome: Outcome
    if last in decision.delivered:
        instead, ending = (), "passed-through" if last.verdict.faults else "delivered"
        outcome = "reprompted" if was_asked_for else last.verdict.outcome
        if last.mode != "enforce":
            ending = "observed"
        elif not last.passes:
            outcome = "exhausted"
    elif ending in STOPPED:
        is_the_cause = last.verdict.outcome == ending and last.mode == "enforce"
        outcome, ending = (last.verdict.outcome, ending) if is_the_cause else ("withdrawn", "sibling")
    else:
        outcome = "withdrawn" if isinstance(decision, Deliver) else "exhausted"
        if last.passes and ending in ("cap", "fallback", "words"):
            ending = "sibling"

    end = CallEnd(tries, ending, outcome, retries + 1 if was_asked_for else 1, source, (), told, instead)
    if not end.is_enforced:
        end.outcome = tries[0].verdict.outcome
    return end
