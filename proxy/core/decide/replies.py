"""What the app gets. Words such as "Done!" never reach it uncorrected beside a call that it does not get."""

import re
from collections.abc import Sequence
from dataclasses import replace

from proxy.core.feedback.wording import sentence
from proxy.core.model.checked import CheckedCall, CheckedTurn
from proxy.core.model.context import Context
from proxy.core.model.ids import with_own_ids
from proxy.core.model.reply import FinalChoice, Finish

# One clause with no punctuation, that ends in a question mark claims nothing.
_BARE_QUESTION = re.compile(r"[\w\s'’]++[?？]")


def with_calls(turn: CheckedTurn, first: CheckedTurn, context: Context, *, is_at_cap: bool = False) -> FinalChoice:
    """This turn's calls, all of them and in its order; or its answer."""
    finish = turn.turn.finish
    if answer := turn.answer:
        text = answer.verdict.arguments if answer.passes else answer.sent
        if first.answer and first.text + text == first.turn.text:
            return FinalChoice(first.turn.text, [], finish)
        return instead_of_calls(first, finish, context, text)

    calls = [item.as_delivered() for item in turn.items if isinstance(item, CheckedCall)]
    if len(calls) > 1:
        calls = with_own_ids(calls)
    if calls and (finish == "stop" or is_at_cap):
        finish = "calls"
    if turn is first or _only_corrects(turn, first):
        return FinalChoice(first.text, calls, finish)
    return replace(instead_of_calls(first, finish, context), calls=calls)


def in_text(turns: Sequence[CheckedTurn], context: Context) -> FinalChoice:
    """The words of the last of these turns."""
    first, last = turns[0], turns[-1].turn
    if last is first.turn:
        return FinalChoice(last.text, [], last.finish)
    text, words = _text_that_stays(first), last.text or last.refusal
    # A model that gives up may say that it has done the task.
    gave_up = any(turn.tried_a_call for turn in turns[:-1]) and not context.forbids_calls
    if (gave_up and not _BARE_QUESTION.fullmatch(words.strip())) or (first.tried_a_call and text.strip()):
        words = f"{words.rstrip()}\n\n{sentence('not-carried-out', context.settings.language)}"
    return FinalChoice(text, [], last.finish, addition=words)


def instead_of_calls(first: CheckedTurn, finish: Finish, context: Context, addition: str = "") -> FinalChoice:
    """For an ending in which the first turn's calls don't go out."""
    text = _text_that_stays(first)
    if first.tried_a_call and text.strip():
        addition = f"{sentence('not-carried-out', context.settings.language)}\n\n{addition}".rstrip()
    return FinalChoice(text, [], finish, addition)


def _text_that_stays(first: CheckedTurn) -> str:
    """Beside a call that is given up, only what a stream has already sent."""
    return first.turn.text[: first.turn.sent] if first.tried_a_call else first.text


def _only_corrects(retry: CheckedTurn, first: CheckedTurn) -> bool:
    """Whether the first turn's words are still true of the retry's calls."""
    if len(retry.successors) < len(first.items) or any(item.needs_another_tool for item in first.calls):
        return False
    for item in first.items:
        for fault in item.verdict.faults:
            # As in "I have refunded 900", where 900 was too much.
            if fault.rule or (fault.kind == "range" and fault.sent and fault.sent.strip('"') in first.text):
                return False
    return all(fault.code in ("extra-call", "added") for _, fault in retry.differences)
