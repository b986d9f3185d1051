"""A list of messages by itself, with nothing to say which API it is of."""

from dataclasses import replace
from typing import Any

from proxy.core.model.history import History
from proxy.dialects.dialect import Dialect
from proxy.dialects.known import DIALECTS


def read_conversation(messages: list[Any]) -> tuple[Dialect, History]:
    """Raises TypeError. A call that went unread would not count towards a limit, so that is an error."""
    for number, message in enumerate(messages):
        # Only an item of Responses has no role.
        if not isinstance(message, dict) or message.keys().isdisjoint(
            ("role", "call_id", "summary", "status", "encrypted_content")
        ):
            raise TypeError(f"messages[{number}] is not a message of Chat Completions, Responses or Messages")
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
