"""Says which of the calls that have just run came to nothing. It decides nothing, and is only for the records."""

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from proxy.core.model.history import History, PastCall
from proxy.core.policy.failed_calls import says_that_it_failed
from tool_registry.values import identity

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
    latest = calls[-unseen:]
    # Most calls have no twin in name and result, and then no arguments are parsed.
    before: dict[tuple[str, str | None], set[Hashable]] = {(call.name, call.result): set() for call in latest}
    for past in calls[:-unseen]:
        if past.name and (past.name, past.result) in before:
            before[past.name, past.result].add(_identity_of(past.arguments))

    found = []
    for call in latest:
        twins = before[call.name, call.result]
        if (has_failed := _has_failed(call)) or (twins and _identity_of(call.arguments) in twins):
            found.append(Result(call.id, call.name, call.arguments, has_failed))
    return found


def is_repeat(name: str, arguments: str, past: Result) -> bool:
    return bool(name) and name == past.name and _identity_of(arguments) == _identity_of(past.arguments)


def _identity_of(arguments: str) -> Hashable:
    try:
        return identity(_value_of(arguments or "{}"))
    except RecursionError:
        return arguments


def _has_failed(call: PastCall) -> bool:
    return call.is_error or says_that_it_failed(_value_of(call.result or ""))


def _value_of(text: str) -> object:
    if len(text) <= _MAX_PARSED and text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(text)
    return text
