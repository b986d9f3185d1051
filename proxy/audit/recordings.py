"""Reads one line of a JSONL file into the turns in which the model made calls."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError

from proxy.config.documents import without_json_extras
from proxy.core.model.history import History, Message
from proxy.core.model.prompt import OfferedTools, Prompt
from proxy.core.model.reply import Call, Turn
from proxy.dialects import envelope
from proxy.dialects.conversations import read_conversation
from proxy.dialects.dialect import Dialect
from proxy.dialects.known import DIALECTS
from proxy.dialects.transcript import plain_text
from proxy.errors import ProxyError
from tool_registry.errors import InvalidDocument
from tool_registry.values import Number

MAX_LINE_BYTES = 64 * 2**20


class _Timed(BaseModel):
    time: datetime | None = None

    def moment(self) -> datetime | None:
        # Go writes the year 1 for a time that was never set.
        if self.time and not 1970 <= self.time.year < 9999:
            raise ValueError("time: is not a time at which a conversation can have been held")
        return self.time and self.time.replace(tzinfo=self.time.tzinfo or UTC)


class _Line(_Timed):
    """Any other key is passed over, since a log has many."""

    messages: list[Any]
    system: Any = None
    tools: list[Any] | None = None
    caller: dict[str, JsonValue] | None = None


@dataclass(frozen=True)
class Recording:
    dialect: Dialect
    messages: list[Any]
    system: str
    tools: OfferedTools | None
    caller: dict[str, Any] | None
    time: datetime | None

    def turns(self) -> Iterator[tuple[int, Prompt, Turn]]:
        """Each with the position of its message, and what the model had before it."""
        found: list[tuple[int, list[Call]]] = []
        last = -2
        for position, message in enumerate(self.messages):
            made = self.dialect.read_messages([message]).calls
            if not made:
                continue
            # In Responses, each call of a reply is an item of its own.
            if position != last + 1 or "role" in message:
                found.append((position, []))
            calls, last = found[-1][1], position
            calls += [Call(call.name, call.arguments, f"call_{len(calls) + at}") for at, call in enumerate(made)]
        for position, calls in found:
            yield position, Prompt(self.tools, partial(self._history_before, position)), Turn("", calls, "calls")

    def _history_before(self, position: int) -> History:
        history = self.dialect.read_messages(self.messages[:position])
        return (
            replace(history, messages=(Message("system", self.system), *history.messages)) if self.system else history
        )


def read_recording(data: bytes) -> Recording | None:
    """None for a blank line or a comment. Raises ValueError, which says what is wrong."""
    try:
        if (source := _object_in(data)) is None:
            return None
        line = _Line.model_validate(source | _plain(source, "caller", "time"))
        dialect, _ = read_conversation(line.messages)
        tools = _offered(line.tools) if line.tools else None
    except ValidationError as error:
        raise ValueError(str(InvalidDocument.from_pydantic(error))) from None
    except (TypeError, ProxyError) as error:
        raise ValueError(str(error).removeprefix("client: ")) from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    return Recording(dialect, line.messages, plain_text(line.system), tools, line.caller, line.moment())


def time_of(data: bytes) -> datetime | None:
    """For sorting, with the conversation left unread. What is wrong with a line is for `read_recording` to say."""
    try:
        return _Timed.model_validate(_plain(_object_in(data) or {}, "time")).moment()
    except (ValueError, RecursionError):
        return None


def _object_in(data: bytes) -> dict[str, Any] | None:
    if len(data) > MAX_LINE_BYTES:
        raise ValueError(f"is longer than {MAX_LINE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8; save the file as UTF-8") from None
    text = without_json_extras(text).strip()
    if not text or text.startswith("#"):
        return None
    try:
        source = json.loads(text, parse_float=Number, strict=False)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at")
        raise ValueError(f"is not JSON: {problem} at column {error.colno}; a conversation is one line") from None
    if not isinstance(source, dict):
        raise ValueError("expected an object with `messages`")
    return source


def _plain(source: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Pydantic takes no `Number`."""
    return {key: json.loads(envelope.dumps(source[key])) for key in keys if key in source}


def _offered(tools: list[Any]) -> OfferedTools:
    """In the form of whichever API finds the most schemas in them."""
    body = envelope.dumps({"tools": tools})
    readings = [dialect.read_request(body, "").offers or OfferedTools([]) for dialect in DIALECTS]

    def worth(offered: OfferedTools) -> tuple[int, int]:
        named = [tool for tool in offered.by_name.values() if tool.name]
        return sum(tool.schema not in (None, b"null") for tool in named), len(named)

    best = max(readings, key=worth)
    if not any(worth(best)):
        raise ValueError("tools: are in the form of no API that toolmend checks")
    return best
