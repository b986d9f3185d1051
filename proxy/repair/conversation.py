"""A request's history as rules see it. Nothing is parsed before a rule reads it, and nothing twice."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec

from proxy.repair.grounding import Sources
from proxy.repair.history import History, PastCall
from tool_registry.budget import require_isolation, seconds_left, tick
from tool_registry.cel.tree import partly_known
from tool_registry.tool import Source

_LONG_TEXT = 4096
_TOO_LONG_TO_SEARCH_HERE = 128 * 1024
_ESCAPED_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_JSON = msgspec.json.Decoder()
_EXACT_JSON = msgspec.json.Decoder(float_hook=Decimal)


class SeenCall(dict[str, Any]):
    """An item of `calls`. Its `args` and `result` are parsed when they are first read."""

    __slots__ = ("_parsed",)

    def __init__(self, call: PastCall) -> None:
        super().__init__(name=call.name, args=call.arguments or "{}", result=call.result)
        self._parsed: dict[str, Any] = {"name": call.name}

    def __getitem__(self, key: str) -> Any:
        if key not in self._parsed:
            text = super().__getitem__(key)
            self._parsed[key] = None if text is None else _value_of(text, _JSON)
        return self._parsed[key]

    @property
    def has_result(self) -> bool:
        return super().__getitem__("result") is not None

    def items(self) -> Any:
        return [(key, self[key]) for key in self]


class Conversation:
    def __init__(self, history: History) -> None:
        self.is_partial = history.is_partial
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
        if self.is_partial:
            return {partly_known(name): items for name, items in found.items()}
        return found

    def states(self, value: str | int | Decimal, sources: tuple[Source, ...]) -> bool:
        """Whether the value stands, whole, in a message of one of those roles."""
        for message in reversed(self._history.messages):
            tick()
            may_hold = not isinstance(value, str) or value in message.text or "\\" in message.text
            if message.role in sources and may_hold and self._is_in(message.text, value):
                return True
        return False

    def _is_in(self, text: str, value: str | int | Decimal) -> bool:
        if len(text) > _TOO_LONG_TO_SEARCH_HERE:
            require_isolation()
        seconds_left()
        if text not in self._pieces:
            self._pieces[text] = list(_pieces_of(text))
        pieces = self._pieces[text]
        if not isinstance(value, str) and value in pieces:
            return True
        return Sources(map(str, pieces)).count(value) > 0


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
    if value != text:
        yield from _pieces_in(value)
        return
    yield text
    if "\\" in text:
        # JSON that is cut off, or that stands in prose.
        quoted = [string for string in _ESCAPED_STRING.findall(text) if "\\" in string]
        yield from (_value_of(string, _JSON) for string in quoted)


def _pieces_in(value: Any) -> Iterator[Any]:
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
