"""A request's history as rules see it. Nothing is parsed before a rule reads it, and nothing twice."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec

from proxy.core.model.history import History, Message, PastCall
from proxy.core.policy.failed_calls import says_that_it_failed
from proxy.core.policy.grounding import may_stand_in, plain_spelling, stands_in, without_scheme
from proxy.core.policy.records import record_in, values_at
from tool_registry.budget import require_isolation, seconds_left, tick
from tool_registry.conditions import Condition
from tool_registry.policy import ResultSource, Source
from tool_registry.values import members_of

_LONG_TEXT = 4096
_TOO_LONG_TO_SEARCH_HERE = 128 * 1024
# One that is cut off matches too, but is not captured. Or it would be searched again from each quote in it.
_ESCAPED_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*+")|"(?:[^"\\\n]|\\.)*+')
_NO_LETTER = re.compile(r"[\W_]+")
_LETTERS_BY_CHANCE = 5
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


class Passage(NamedTuple):
    """A message that a value may come from; with `field`, only that part of it."""

    message: Message
    field: str | None = None
    must_have_succeeded: bool = False


class Conversation:
    def __init__(self, history: History, caller: dict[str, Any] | None, now: datetime) -> None:
        self._history = history
        self._given = {"now": now} if caller is None else {"now": now, "caller": caller}
        self._pieces: dict[tuple[str, str | None], list[Any]] = {}
        self._record_in = cache(record_in)

    @cached_property
    def calls(self) -> list[SeenCall]:
        seconds_left()
        return list(map(SeenCall, self._history.calls))

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": message.role, "text": _whole_characters(message.text)} for message in self._history.messages]

    def variables(self, names: set[str], condition: Condition, pending: list[SeenCall]) -> dict[str, Any]:
        """Those of the `names` that are not the call's own. `pending` are calls that have not run yet."""
        found: dict[str, Any] = dict(self._given)
        if "calls" in names:
            found["calls"] = self.calls + pending
        if "messages" in names:
            found["messages"] = self.messages
        if "read_untrusted" in names:
            results = [message for message in self._history.messages if message.role == "tool"]
            are_trusted = all(self._is_result_of(condition.trusted, result) for result in results)
            found["read_untrusted"] = self._history.has_unseen_text or not are_trusted
        return found

    def passages_of(
        self, sources: Sequence[Source], is_counted: Callable[[ResultSource, SeenCall], bool]
    ) -> list[Passage]:
        """The newest first."""
        passages = []
        named = [source for source in sources if isinstance(source, ResultSource)]
        roles = {source for source in sources if isinstance(source, str)}
        for message in reversed(self._history.messages):
            tick()
            if message.role in roles:
                passages.append(Passage(message))
            for source in named:
                if message.answers is not None and self._is_result_of(source.tool, message):
                    call = self.calls[message.answers]
                    # Any one part could be a note that is written like a record.
                    if not (source.field and message.is_in_parts) and is_counted(source, call):
                        fields: Sequence[str | None] = source.field or [None]
                        passages += [Passage(message, field, True) for field in fields]
        return passages

    def states(self, value: str | int | Decimal, passages: list[Passage]) -> bool:
        """Whether the value stands, whole, in one of them."""
        for passage in passages:
            tick()
            text = passage.message.text
            if isinstance(value, str) and "\\" not in text and not may_stand_in(value, text):
                continue
            pieces = self._pieces_of(text, passage.field)
            if not _is_in(pieces, value) or self._is_echo(passage.message, pieces, value):
                continue
            if not (passage.must_have_succeeded and self._has_failed(passage.message)):
                return True
        return False

    def _is_result_of(self, patterns: Sequence[str], message: Message) -> bool:
        tick()
        name = None if message.answers is None else self._history.calls[message.answers].name
        return name is not None and any(fnmatchcase(name, pattern) for pattern in patterns)

    def _is_echo(self, message: Message, pieces: list[Any], value: str | int | Decimal) -> bool:
        """A tool may repeat whatever the model gave it. That counts only as a field of a record that it found."""
        if message.answers is None:
            return False
        given = self._pieces_of(self._history.calls[message.answers].arguments)
        wanted = without_scheme(value).casefold() if isinstance(value, str) else value
        was_given = _is_in([str(piece).casefold() for piece in given], wanted)
        # A tool may respell what it repeats, or repeat a part of it.
        letters = _letters_of(wanted)
        if not was_given and not (
            len(letters) > _LETTERS_BY_CHANCE and any(letters in _letters_of(one) for one in given)
        ):
            return False
        is_a_field = value in pieces or _spelt(value) in map(_spelt, pieces)
        if self._has_failed(message) or not is_a_field:
            return True
        return not _tells_more(self._record_in(message.text), {*given, *map(_spelt, given), _spelt(value)})

    def _has_failed(self, result: Message) -> bool:
        is_marked = result.answers is not None and self.calls[result.answers]["failed"]
        return is_marked or says_that_it_failed(self._record_in(result.text))

    def _pieces_of(self, text: str, field: str | None = None) -> list[Any]:
        if len(text) > _TOO_LONG_TO_SEARCH_HERE:
            require_isolation()
        seconds_left()
        if (text, field) not in self._pieces:
            if field is None:
                pieces = _pieces_of(text)
            else:
                pieces = _pieces_in(list(values_at(self._record_in(text), field.split("."))))
            self._pieces[text, field] = list(pieces)
        return self._pieces[text, field]


def _letters_of(value: Any) -> str:
    return _NO_LETTER.sub("", str(value)).casefold()


def _spelt(value: Any) -> str:
    return plain_spelling(str(value))


def _is_in(pieces: list[Any], value: str | int | Decimal) -> bool:
    return (not isinstance(value, str) and value in pieces) or any(stands_in(value, str(piece)) for piece in pieces)


def _tells_more(result: Any, given: set[Any]) -> bool:
    """Whether it has a value of its own. An empty list, a zero or a message is what a search that missed brings."""
    for step, item in members_of(result):
        tick()
        is_own = item and not isinstance(item, dict | list) and item not in given and _spelt(item) not in given
        if step not in _REMARKS and (is_own or _tells_more(item, given)):
            return True
    return False


def _value_of(text: str, decoder: "msgspec.json.Decoder[Any]") -> Any:
    if len(text) > _LONG_TEXT:
        seconds_left()
    try:
        return decoder.decode(text)
    except (ValueError, ArithmeticError, RecursionError):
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
    else:
        yield from _pieces_in(value)


def _pieces_in(value: Any) -> Iterator[Any]:
    waiting, seen = [value], set()
    while waiting:
        tick()
        item = waiting.pop()
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
        elif isinstance(item, str):
            yield item
            yield from _pieces_of(item)
        elif type(item) in (int, Decimal):
            yield item
