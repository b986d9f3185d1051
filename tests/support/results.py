"""What the app got, in forms that a test can compare whole."""

from typing import NamedTuple

from tests.support.retries import as_seen
from tests.support.tools import NOT_DONE, REPHRASE


def inputs(played):
    """Each call's arguments as they stand on the wire, or a custom tool's input."""
    return [item.wire["custom"]["input"] if item.opaque else item.arguments for item in played.turn.calls]


def wire_ids(played):
    return [item.wire.get("call_id", item.wire.get("id")) for item in played.turn.calls]


class Result(NamedTuple):
    calls: list
    text: str
    outcome: str | None
    attempts: int


def result_of(played):
    assert played.error is None
    return Result(played.calls, played.text, played.outcome, played.attempts)


def error_of(played):
    """For a request that ended in an error: its code, and the attempts before it."""
    return played.error.code, played.attempts


def untouched(*calls, text=""):
    return Result(as_seen(calls), text, None, 1)


def repaired(*calls):
    return Result(as_seen(calls), "", "repaired", 1)


def reprompted(*calls, text="", attempts=2):
    return Result(as_seen(calls), text, "reprompted", attempts)


def withdrawn(text, attempts=2):
    return Result([], text, "withdrawn", attempts)


def exhausted(*calls, attempts=3, text=None):
    """With no calls and no other text, the app gets the message that asks to rephrase."""
    if text is None:
        text = "" if calls else REPHRASE
    return Result(as_seen(calls), text, "exhausted", attempts)


def denied(reason, attempts=1):
    return Result([], f"I can't do that. {reason}", "denied", attempts)


def with_note(words):
    return f"{words}\n\n{NOT_DONE}"
