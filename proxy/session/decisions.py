"""How a choice ends. Words such as "Done!" never reach the app uncorrected beside a call that it does not get."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from proxy.dialects.call_ids import with_own_ids
from proxy.dialects.neutral import FinalChoice, Finish
from proxy.errors import ProxyError
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.context import RequestContext

Cause = Literal["delivered", "words", "cap", "denied"]

# One clause with no punctuation, that ends in a question mark claims nothing.
_BARE_QUESTION = re.compile(r"[\w\s'’]++[?？]")


class Decision(NamedTuple):
    """`going` are the model's calls that `final` gives the app, and `fallback` is a policy's call in their place."""

    final: FinalChoice
    cause: Cause
    going: Sequence[CheckedCall] = ()
    fallback: CheckedCall | None = None
    error: ProxyError | None = None
    """If set, the app gets this and no reply."""


def with_calls(turn: CheckedTurn, first: CheckedTurn, cause: Cause, context: RequestContext) -> Decision:
    """The app gets this turn's calls, all of them and in its order; or its answer."""
    finish = turn.turn.finish
    if answer := turn.answer:
        text = answer.verdict.arguments if answer.passes else turn.turn.text
        if text == first.turn.text:
            return Decision(FinalChoice(text, [], finish), cause, turn.calls)
        return Decision(instead_of_calls(first, finish, context, text), cause, turn.calls)

    if turn.calls and (finish == "stop" or cause == "cap"):
        finish = "calls"
    if turn is first or _only_corrects(turn, first):
        final = FinalChoice(first.text, [], finish)
    else:
        final = instead_of_calls(first, finish, context)
    final.calls = with_own_ids([item.as_delivered() for item in turn.calls])
    return Decision(final, cause, turn.calls)


def in_words(turns: list[CheckedTurn], context: RequestContext) -> Decision:
    """The app gets the words of the last of these turns."""
    first, last = turns[0], turns[-1].turn
    if last is first.turn:
        return Decision(FinalChoice(last.text, [], last.finish), "words")
    text, words = _words_that_stay(first), last.text or last.refusal
    # A model that gives up may say that it has done the task.
    gave_up = any(turn.tried_a_call for turn in turns[:-1]) and context.request.tool_choice != "none"
    if (gave_up and not _BARE_QUESTION.fullmatch(words.strip())) or (first.tried_a_call and text.strip()):
        words = f"{words.rstrip()}\n\n{context.feedback.say('not-carried-out')}"
    return Decision(FinalChoice(text, [], last.finish, addition=words), "words")


def instead_of_calls(first: CheckedTurn, finish: Finish, context: RequestContext, addition: str = "") -> FinalChoice:
    """For an ending in which the first turn's calls don't go out."""
    text = _words_that_stay(first)
    if first.tried_a_call and text.strip():
        addition = f"{context.feedback.say('not-carried-out')}\n\n{addition}".rstrip()
    return FinalChoice(text, [], finish, addition)


def _words_that_stay(first: CheckedTurn) -> str:
    """Of those beside a call that is given up, only the ones that a stream has already sent."""
    return first.turn.text[: first.turn.sent] if first.tried_a_call else first.text


def _only_corrects(retry: CheckedTurn, first: CheckedTurn) -> bool:
    """Whether the first turn's words are still true of the retry's calls."""
    if len(retry.successors) < len(first.calls):
        return False
    for item in first.calls:
        if item.needs_another_tool and not item.stands_for_reply:
            return False
        for fault in item.verdict.faults:
            # As in "I have refunded 900", where 900 was too much.
            if fault.rule or (fault.kind == "range" and fault.sent and fault.sent.strip('"') in first.text):
                return False
    return all(fault.code in ("extra-call", "added") for _, fault in retry.differences)
