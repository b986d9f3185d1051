"""A list of messages by itself, with nothing to say which API it is of."""

import re
from dataclasses import replace
from typing import Any

from proxy.core.model.history import History
from proxy.dialects import transcript
from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.known import DIALECTS

_ROLES = (*transcript.ROLES, "tool", "function")
_CALL = re.compile(r"(?:tool|function)[-_]?(?:use|call|invocation)s?", re.I)


def read_conversation(messages: list[Any]) -> tuple[Dialect, History]:
    """Raises TypeError. A call that went unread would not count towards a limit, so that is an error."""
    for number, message in enumerate(messages):
        # Only an item of Responses has no role.
        if not isinstance(message, dict) or message.keys().isdisjoint(
            ("role", "call_id", "summary", "status", "encrypted_content")
        ):
            raise TypeError(f"messages[{number}] is not a message of Chat Completions, Responses or Messages")
        if message.get("role") not in (None, *_ROLES):
            raise TypeError(f"messages[{number}]: the role must be one of {', '.join(_ROLES)}")
        if _has_a_foreign_call(message):
            raise TypeError(f"messages[{number}] has a call in no form of Chat Completions, Responses or Messages")
    readings = [(dialect, dialect.read_messages(messages)) for dialect in DIALECTS]
    # Only their own API's reader finds their calls and results.
    with_calls = [
        (dialect, read)
        for dialect, read in readings
        if read.calls or any(said.role == "tool" for said in read.messages)
    ]
    if len(with_calls) > 1:
        raise TypeError("messages: has the calls of more than one API")
    dialect, history = (with_calls or readings)[0]
    return dialect, replace(history, has_unseen_text=any(read.has_unseen_text for _, read in readings))


def _has_a_foreign_call(message: Json) -> bool:
    """Frameworks log calls in forms of their own."""
    keys = [key for key, value in message.items() if value and key not in ("tool_calls", "function_call")]
    for part in objects(message.get("content")) + objects(message.get("parts")):
        keys += [text_at(part, "type"), *filter(part.get, part)]
    is_foreign = any(entry.keys().isdisjoint(("function", "custom")) for entry in objects(message.get("tool_calls")))
    return is_foreign or any(_CALL.fullmatch(key) and key != "tool_use" for key in keys)
