"""A list of messages by itself, with nothing to say which API it is of."""

import re
from dataclasses import replace
from typing import Any

from proxy.core.model.history import History
from proxy.dialects import transcript
from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.known import DIALECTS

_ROLES = tuple(dict.fromkeys((*transcript.ROLES, *(role for dialect in DIALECTS for role in dialect.roles))))
_CALL = re.compile(r"(?:tool|function)[-_]?(?:use|call|invocation)s?", re.I)
# An item of Responses has no role, and a user's content in Gemini need not.
_SHOW_A_MESSAGE = ("role", "parts", "call_id", "summary", "status", "encrypted_content")


def read_conversation(messages: list[Any]) -> tuple[Dialect, History]:
    """Raises TypeError. A call that went unread would not count towards a limit, so that is an error."""
    fitting = list(DIALECTS)
    for number, message in enumerate(messages):
        if not isinstance(message, dict) or message.keys().isdisjoint(_SHOW_A_MESSAGE):
            raise TypeError(f"messages[{number}] is not a message of any API that toolmend checks")
        if message.get("role") not in (None, *_ROLES):
            raise TypeError(f"messages[{number}]: the role must be one of {', '.join(_ROLES)}")
        found = {dialect: _calls_and_results(dialect.read_messages([message])) for dialect in DIALECTS}
        most = max(found.values())
        if most[0] < _seeming_calls(message):
            raise TypeError(f"messages[{number}] has a call in no form of an API that toolmend checks")
        fitting = [dialect for dialect in fitting if found[dialect] == most]
    if not fitting:
        raise TypeError("messages: has the calls of more than one API")

    readings = {dialect: dialect.read_messages(messages) for dialect in fitting}
    dialect = max(readings, key=lambda dialect: _how_much_is_read(readings[dialect]))
    return dialect, replace(readings[dialect], has_unseen_text=any(read.has_unseen_text for read in readings.values()))


def _calls_and_results(history: History) -> tuple[int, int]:
    return len(history.calls), sum(message.role == "tool" for message in history.messages)


def _how_much_is_read(history: History) -> tuple[int, int]:
    answered = sum(call.result is not None for call in history.calls)
    return answered, sum(bool(message.text) for message in history.messages)


def _seeming_calls(message: Json) -> int:
    """In whatever form: frameworks log calls in their own."""
    held = [value for key, value in message.items() if _CALL.fullmatch(key)]
    count = sum(_says_something(call) for value in held for call in objects(value) or [value])
    for part in objects(message.get("content")) + objects(message.get("parts")):
        count += any(map(_CALL.fullmatch, (text_at(part, "type"), *filter(part.get, part))))
    return count


def _says_something(call: Any) -> bool:
    """Some servers put a blank call beside every text."""
    if not isinstance(call, dict):
        return bool(call)
    return any(_says_something(value) for key, value in call.items() if key not in ("id", "type", "index"))
