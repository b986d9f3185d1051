"""A request's history as rules see it. Nothing is parsed before a rule reads it, and nothing twice."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec

from proxy.core.model.history import History, Message, PastCall
from proxy.core.policy.failed_calls import says_that_it_failed
from proxy.core.policy.grounding import stands_in, without_scheme
from tool_registry.budget import require_isolation, seconds_left, tick
from tool_registry.tool import Source
from tool_registry.values import members_of

_LONG_TEXT = 4096
_TOO_LONG_TO_SEARCH_HERE = 128 * 1024
_ESCAPED_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_REMARKS = ("message", "msg", "detail", "reason")
_JSON = msgspec.json.Decoder()
_EXACT_JSON = msgspec.json.Decoder(float_hook=Decimal)


class SeenCall(dict[str, Any]):
    """An item of `calls`. Its `args`, `result` and `failed` are worked out when they are first read."""

    __slots__ = ("_parsed",)

    def __init__(self, call: PastCall) -> None:
        super().__init__(name=call.name, args=call.arguments or "{}", result=call.result, failed=call.is_error)
        self._parsed: dict[str, Any] = {"name": call.name}

    def __getitem__(self, key: str) -> Any:
        if key not in self._parsed:
            given = super().__getitem__(key)
            if key == "failed":
                self._parsed[key] = given or says_that_it_failed(self["result"])
            else:
                self._parsed[key] = None if given is None else _value_of(given, _JSON)
        return self._parsed[key]

    @property
    def has_result(self) -> bool:
        return super().__getitem__("result") is not None

    def items(self) -> Any:
        return [(key, self[key]) for key in self]


class Conversation:
    def __init__(self, history: History) -> None:
        self._history = history
        self._pieces: dict[str, list[Any]] = {}

    @cached_property
    def calls(self) -> list[SeenCall]:
        seconds_left()
        return list(map(SeenCall, self._history.calls))

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": message.role, "text": _whole_characters(message.text)} for message in self._history.messages]

    def variables(self, names: set[str], pending: list[SeenCall]) -> dict[str, Any]:
        """Those of the `names` that history fills. `pending` are calls that have not run yet."""
        found: dict[str, Any] = {}
        if "calls" in names:
            found["calls"] = self.calls + pending
        if "messages" in names:
            found["messages"] = self.messages
        return found

    def states(self, value: str | int | Decimal, sources: tuple[Source, ...]) -> bool:
        """Whether the value stands, whole, in a message of one of those roles."""
        core = without_scheme(value) if isinstance(value, str) else None
        for message in reversed(self._history.messages):
            tick()
            may_hold = core is None or core in message.text or "\\" in message.text
            if message.role not in sources or not may_hold:
                continue
            if _is_in(self._pieces_of(message.text), value) and not self._is_echo(message, value):
                return True
        return False

    def _is_echo(self, message: Message, value: str | int | Decimal) -> bool:
        """A tool may repeat whatever the model gave it. That counts only as a field of a record that it found."""
        if message.answers is None:
            return False
        given = self._history.calls[message.answers].arguments
        wanted = value.casefold() if isinstance(value, str) else value
        if not _is_in([str(piece).casefold() for piece in self._pieces_of(given)], wanted):
            return False
        call = self.calls[message.answers]
        if call["failed"] or value not in self._pieces_of(message.text):
            return True
        return not _tells_more(call["result"], self._pieces_of(given))

    def _pieces_of(self, text: str) -> list[Any]:
        if len(text) > _TOO_LONG_TO_SEARCH_HERE:
            require_isolation()
        seconds_left()
        if text not in self._pieces:
            self._pieces[text] = list(_pieces_of(text))
        return self._pieces[text]


def _is_in(pieces: list[Any], value: str | int | Decimal) -> bool:
    return (not isinstance(value, str) and value in pieces) or any(stands_in(value, str(piece)) for piece in pieces)


def _tells_more(result: Any, given: list[Any]) -> bool:
    """Whether it has a value of its own. An empty list, a zero or a message is what a search that missed brings."""
    for step, item in members_of(result):
        tick()
        is_own = item and not isinstance(item, dict | list) and item not in given
        if step not in _REMARKS and (is_own or _tells_more(item, given)):
            return True
    return False


def _value_of(text: str, decoder: "msgspec.json.Decoder[Any]") -> Any:
    if len(text) > _LONG_TEXT:
        seconds_left()
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError):
        return _whole_characters(text)


def _whole_characters(text: str) -> str:
    # The pattern engine takes no lone surrogate.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _pieces_of(text: str) -> Iterator[Any]:
    """The texts and numbers in JSON, also in JSON that a string holds. Other text is a piece itself."""
    value = _value_of(text, _EXACT_JSON) if text.lstrip().startswith(("{", "[", '"')) else text
    if value == text:
        yield text
        if "\\" in text:
            # JSON that is cut off, or that stands in prose.
            yield from (_value_of(string, _JSON) for string in _ESCAPED_STRING.findall(text) if "\\" in string)
        return

    waiting = [value]
    while waiting:
        tick()
        item = waiting.pop()
        if isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list):
            waiting += item
        elif isinstance(item, str):
            yield item
            yield from _pieces_of(item)
        elif type(item) in (int, Decimal):
            yield item
