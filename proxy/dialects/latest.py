"""Reads only the end of a request's conversation. An agent's may be megabytes long, and comes with every turn."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import Raw

from proxy.core.model.history import History
from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect

# Every API has one of these in a result's role, type or key.
_MAY_HOLD_A_RESULT = re.compile(rb"tool|function|_output")
_MAX_MESSAGES = 300
_BEFORE_AN_OBJECT = re.compile(rb',\s*(?=\{\s*")')
_END_BYTES = 32 * 1024
_MAX_TRIES = 20


def latest_results(dialect: Dialect, request: Request) -> tuple[History, int]:
    """The model's last two turns with their results, and how many of those results it has not yet seen."""
    written = request.fields.get(dialect.history_key)
    # To search a long one would take longer than to read its end, and would hold up other requests.
    if written is None or (len(written) <= _END_BYTES and not _MAY_HOLD_A_RESULT.search(written)):
        return History(), 0
    tail: list[Any] = []
    unseen, turns, is_in_turn = 0, 0, False
    try:
        for raw in islice(from_the_end(written), _MAX_MESSAGES):
            message = envelope.loads(raw)
            read = dialect.read_messages([message])
            roles = [said.role for said in read.messages]
            if read.calls or "assistant" in roles:
                if not unseen:
                    break
                turns, is_in_turn = turns + (not is_in_turn), True
            elif not turns:
                unseen += roles.count("tool")
            elif roles:
                # Once the user has spoken, the same call is a new one.
                if turns == 2 or "tool" not in roles:
                    break
                is_in_turn = False
            tail.append(message)
    except (ValueError, RecursionError):
        return History(), 0
    return (dialect.read_messages(tail[::-1]), unseen) if unseen else (History(), 0)


def from_the_end(written: Raw) -> Iterator[Raw]:
    """The items of a JSON list, last first. The whole list is scanned only if its end does not suffice."""
    text, last = memoryview(written), list[Raw]()
    if len(text) > _END_BYTES:
        # Cut anywhere but between two items, the rest has a bracket or a quote too many.
        for cut in islice(_BEFORE_AN_OBJECT.finditer(text, len(text) - _END_BYTES), _MAX_TRIES):
            with suppress(ValueError):
                last = envelope.items(Raw(b"[" + text[cut.end() :]))
                break
    yield from reversed(last)
    yield from reversed(envelope.items(written)[: -len(last) or None])
