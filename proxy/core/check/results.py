"""Says which of the calls that have just run came to nothing. It decides nothing, and is only for the records."""

from contextlib import suppress
from typing import NamedTuple

import msgspec

from proxy.core.model.history import History, PastCall
from proxy.core.policy.failed_calls import says_that_it_failed

_MAX_PARSED = 64 * 1024


class Result(NamedTuple):
    """`name` is empty if the request has the result without its call."""

    id: str
    name: str
    arguments: str
    has_failed: bool
    """If not, the turn before made the same call and got the same result."""


def fruitless(history: History, unseen: int) -> list[Result]:
    """Of the last `unseen` results."""
    results = [message for message in history.messages if message.role == "tool"]
    calls = [
        PastCall("", "", "", said.text) if said.answers is None else history.calls[said.answers] for said in results
    ]
    before, found = calls[:-unseen], []
    for call in calls[-unseen:]:
        twins = [past for past in before if past.name == call.name and past.result == call.result]
        if (has_failed := _has_failed(call)) or any(is_repeat(call.name, call.arguments, twin) for twin in twins):
            found.append(Result(call.id, call.name, call.arguments, has_failed))
    return found


def is_repeat(name: str, arguments: str, past: PastCall | Result) -> bool:
    return bool(name) and name == past.name and _value_of(arguments or "{}") == _value_of(past.arguments or "{}")


def _has_failed(call: PastCall) -> bool:
    return call.is_error or says_that_it_failed(_value_of(call.result or ""))


def _value_of(text: str) -> object:
    if len(text) <= _MAX_PARSED and text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(text)
    return text
