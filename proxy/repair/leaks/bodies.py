"""The ways to write what stands between a call's opener and its closer. The formats share them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import regex

from proxy.repair.findings import MAX_CALLS, Call
from proxy.repair.leaks.notation import Notation, Written, skip
from proxy.repair.lenient import Cut, Reader
from tool_registry.budget import tick
from tool_registry.values import dump

_OPENING_FENCE = re.compile(r"```\w*+")
_CLOSING_FENCE = re.compile(r"\s*+```")
_BEFORE_NEXT_CALL = re.compile(r"[\s,;]*+(?=\{|[\w.]++\()")
_STRAY_BRACKETS = re.compile(r"[}\];]*+")
_STRAY_BRACES = re.compile(r"\}*+")
_GEMMA_DELIMITERS = ('<|"|>', "<escape>")
_UNDELIMITED = re.compile(r"(?:[^,{}\[\]<]++|, )*+")
_KEY_IN_TEXT = re.compile(r", \w++:")


class Body(NamedTuple):
    """`read` takes the name that the format's head gave. `value_ends` are tokens that a value has no way to escape."""

    read: Callable[[Reader, str], list[Written]]
    value_ends: tuple[str, ...] = ()


def _read_notation(reader: Reader, name: str) -> list[Written]:
    fenced = skip(reader, _OPENING_FENCE)
    calls = Notation(reader, None).item()
    while len(calls) <= MAX_CALLS and skip(reader, _BEFORE_NEXT_CALL):
        calls += Notation(reader, None).item()
    skip(reader, _CLOSING_FENCE if fenced else _STRAY_BRACKETS)
    return calls


def _read_json(reader: Reader, name: str) -> list[Written]:
    reader.peek()
    start = reader.at
    reader.value()
    arguments = reader.text[start : reader.at]
    skip(reader, _STRAY_BRACES)
    return [Written(Call(name, arguments), arguments)]


def _read_gemma(reader: Reader, name: str) -> list[Written]:
    start = reader.at
    inner = Reader(reader.text, start, _GEMMA_DELIMITERS)
    arguments: dict[str, Any] = {}
    untyped: set[str] = set()
    for _ in inner.entries("}"):
        tick()
        key = inner.key()
        if inner.peek() in "\"'<[{":
            inner.put(arguments, key, inner.value(1))
        else:
            inner.put(arguments, key, _undelimited(inner))
            untyped.add(key)
    inner.refuse_mixed_escapes()
    reader.at = inner.at
    return [Written(Call(name, dump(arguments), untyped=frozenset(untyped)), reader.text[start : reader.at])]


def _undelimited(reader: Reader) -> str:
    """A value whose delimiters the server stripped. In it, `, word:` may be text or the next key."""
    start = reader.at
    skip(reader, _UNDELIMITED)
    value = reader.text[start : reader.at]
    if _KEY_IN_TEXT.search(value):
        reader.fail("markup")
    return value


class _Tags:
    def __init__(self, opens: str, head: str, closes: str, ends: str, on_own_lines: bool) -> None:
        self._opens = opens
        self._closes = closes
        self._on_own_lines = on_own_lines
        self._next_tag = regex.compile(rf"\s*+(?:{regex.escape(opens)}{head}|(?P<end>{regex.escape(ends)}))")

    def read(self, reader: Reader, name: str) -> list[Written]:
        start = reader.at
        arguments: dict[str, Any] = {}
        untyped: set[str] = set()
        tag = self._tag(reader)
        while not tag["end"]:
            reader.put(arguments, tag["key"], self._value(reader, tag.end()))
            if tag.groupdict().get("string") != "true":
                untyped.add(tag["key"])
            tag = self._tag(reader)
        return [Written(Call(name, dump(arguments), untyped=frozenset(untyped)), reader.text[start : tag.end()])]

    def _tag(self, reader: Reader) -> regex.Match[str]:
        tick()
        tag = self._next_tag.match(reader.text, reader.at, partial=True)
        if tag is None:
            reader.fail("markup")
        if tag.partial:
            raise Cut
        return tag

    def _value(self, reader: Reader, start: int) -> str:
        end = reader.text.find(self._closes, start)
        if end < 0:
            raise Cut
        value = reader.text[start:end]
        reader.at = end + len(self._closes)
        if self._opens in value:
            reader.fail("markup")  # A closing tag is missing, or the value is itself markup.
        if self._on_own_lines:
            return value.removeprefix("\n").removesuffix("\n")
        return value


def tagged(opens: str, head: str, closes: str, ends: str, *, on_own_lines: bool = False) -> Body:
    """XML-like parameters up to the tag `ends`. Values are literal text: this is not XML, and has no entities."""
    return Body(_Tags(opens, head, closes, ends, on_own_lines).read, (closes, ends))


NOTATION = Body(_read_notation)
JSON = Body(_read_json)
GEMMA = Body(_read_gemma, (*_GEMMA_DELIMITERS, "<tool_call|>", "<end_function_call>"))
# With no closer and no delimiters, a brace is all that ends a value.
STRIPPED_GEMMA = Body(_read_gemma, (*_GEMMA_DELIMITERS, "}"))
