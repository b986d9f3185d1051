"""What became of each call of a choice, for the reply's report and the records. It decides nothing."""

from dataclasses import dataclass, field

from proxy.repair.findings import Fault, Outcome
from proxy.session.calls import CheckedCall
from proxy.session.choice import ChoiceState
from proxy.session.decisions import Decision
from proxy.session.endings import CallSource, Ending


@dataclass(slots=True)
class CallHistory:
    """One call that the model wanted to make, and each of its tries at it."""

    tries: list[CheckedCall]
    outcome: Outcome
    ending: Ending
    attempts: int = 1
    source: CallSource = "first-reply"
    changed: list[Fault] = field(default_factory=list)
    """The fields that had no fault, and that the model changed and stood by."""

    @property
    def last(self) -> CheckedCall:
        return self.tries[-1]

    @property
    def is_enforced(self) -> bool:
        """A retry may turn a call to an unknown tool into one to a tool in shadow mode."""
        return self.tries[0].mode == "enforce" or self.last.mode == "enforce"


def histories_of(choice: ChoiceState, decision: Decision | None) -> list[CallHistory]:
    """Those of the first turn's calls, then those that the last turn added. With no `decision`, nothing went out."""
    current = choice.current
    histories = []
    for position in range(len(choice.first.calls)):
        history = _history(choice.tries_at(position), choice, decision, is_new=False)
        if history.outcome == "reprompted":
            successor = current.successors.get(position)
            history.changed = [fault for at, fault in current.differences if at == successor and fault.path]
        histories.append(history)
    if current is choice.first or current.is_doubted:
        return histories
    for position, item in enumerate(current.calls):
        if position not in current.successors.values():
            history = _history([item], choice, decision, is_new=True)
            history.source = "joined" if current.successors else "change-of-course"
            histories.append(history)
    return histories


def _history(tries: list[CheckedCall], choice: ChoiceState, decision: Decision | None, *, is_new: bool) -> CallHistory:
    last, cause = tries[-1], decision.cause if decision else "cap"
    was_asked_for = is_new or not all(item.passes for item in tries)
    outcome: Outcome
    ending: Ending
    if decision and last in decision.going:
        ending = "passed-through" if last.verdict.faults else "delivered"
        if last.mode != "enforce":
            ending = "observed"
        outcome = "reprompted" if was_asked_for else last.verdict.outcome
        if not last.passes:
            outcome = "exhausted"
    elif cause == "denied":
        is_denied = last.verdict.outcome == "denied" and not last.passes
        outcome, ending = ("denied", "denied") if is_denied else ("withdrawn", "sibling")
    elif cause == "cap":
        outcome, ending = "exhausted", "fallback" if decision and decision.fallback else "cap"
    else:
        outcome, ending = "withdrawn", "words" if cause == "words" else "change-of-course"
    if last.passes and ending in ("cap", "fallback", "words"):
        ending = "sibling"
    return CallHistory(_without_repeats(tries), outcome, ending, choice.retries + 1 if was_asked_for else 1)


def _without_repeats(tries: list[CheckedCall]) -> list[CheckedCall]:
    """A good call that is only sent again with the others is no new try."""
    kept = tries[:1]
    for item in tries[1:]:
        if not (item.passes and kept[-1].passes and item.call.arguments == kept[-1].call.arguments):
            kept.append(item)
    return kept
