"""Reads arguments that are written as XML-like tags. Values are literal text: this is not XML, and has no entities."""

import re
from typing import Any

import regex

from proxy.core.model.reply import Call
from proxy.core.read.leaks.bodies import Body
from proxy.core.read.leaks.notation import Written
from proxy.core.read.lenient import MAX_DEPTH, Cut, Reader
from tool_registry.budget import tick
from tool_registry.values import dump

MINIMAX = "]<]minimax[>["

_CDATA = re.compile(r"<!\[CDATA\[((?:(?!\]\]>).)*+)\]\]>", re.S)
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#\w++);")
_AFTER_QWEN_CALL = re.compile(r"\s*+(?:\Z|</[\w:]*tool_call>|<function=)")
_UNCLOSED_BEAM_LINE = re.compile(r'\n([^\n]*+)\n(?=<rfl:parameter name=")')
_ELEMENT = regex.compile(rf"\s*+{regex.escape(MINIMAX)}\s*+<(?P<closes>/)?(?P<key>[^<>\s/]{{1,128}})>")


def tag_at(reader: Reader, pattern: regex.Pattern[str]) -> regex.Match[str]:
    tick()
    tag = pattern.match(reader.text, reader.at, partial=True)
    if tag is None:
        reader.fail("markup")
    if tag.partial:
        raise Cut
    return tag


class Tags:
    """Parameters up to the tag `ends`, or `or_ends`. `head` captures `key`, and `string` if a value is stated so."""

    def __init__(self, opens: str, head: str, closes: str, ends: str, or_ends: str | None = None) -> None:
        self.body = Body(self._read, (closes, ends))
        self._opens = opens
        self._closes = closes
        self._ends = ends
        end = "|".join(map(regex.escape, filter(None, (ends, or_ends))))
        self._next_tag = regex.compile(rf"\s*+(?:{regex.escape(opens)}{head}|(?P<end>{end}))")

    def _read(self, reader: Reader, name: str) -> list[Written]:
        start = reader.at
        arguments: dict[str, Any] = {}
        untyped: set[str] = set()
        tag = tag_at(reader, self._next_tag)
        while not tag["end"]:
            reader.put(arguments, tag["key"], self._value(reader, tag.end()))
            if not tag.groupdict().get("string"):
                untyped.add(tag["key"])
            tag = tag_at(reader, self._next_tag)
        return [Written(Call(name, dump(arguments), untyped=frozenset(untyped)), reader.text[start : tag.end()])]

    def _value(self, reader: Reader, start: int) -> str:
        end = reader.text.find(self._closes, start)
        if end < 0:
            raise Cut
        value = reader.text[start:end]
        reader.at = end + len(self._closes)
        if self._opens in value:
            reader.fail("markup")  # A closing tag is missing, or the value is itself markup.
        return value


class CdataTags(Tags):
    def _value(self, reader: Reader, start: int) -> str:
        return without_cdata(super()._value(reader, start), reader)


def without_cdata(value: str, reader: Reader) -> str:
    section = _CDATA.fullmatch(value.strip())
    if section:
        return section[1]
    # Parsers disagree on whether an entity outside a section is decoded.
    if "<![CDATA[" in value or _ENTITY.search(value):
        reader.fail("markup")
    return value


class BeamTags(Tags):
    """The newline on each side of a value belongs to the tags. The next parameter may stand in place of a closer."""

    def _value(self, reader: Reader, start: int) -> str:
        # After several lines, that parameter may as well be part of the value.
        line = _UNCLOSED_BEAM_LINE.match(reader.text, start)
        if line and "rfl:parameter" not in line[1]:
            reader.at = line.end()
            return line[1]
        return super()._value(reader, start).removeprefix("\n").removesuffix("\n")


class QwenTags(Tags):
    """Values stand on lines of their own, and the model may leave out their closing tags."""

    def _value(self, reader: Reader, start: int) -> str:
        end = self._end_of_open_value(reader.text, start)
        if end is None:
            value = super()._value(reader, start)
        else:
            value, reader.at = reader.text[start:end], end
        return value.removeprefix("\n").removesuffix("\n")

    def _end_of_open_value(self, text: str, start: int) -> int | None:
        """Where a value with no closing tag ends, if that is plain."""
        following = found_or_end(text, self._opens, start)
        call_end = found_or_end(text, self._ends, start)
        if call_end == len(text) or self._closes in text[start:following]:
            return None
        end = min(following, call_end)
        value = text[start:end]
        if "<function=" in value or not _AFTER_QWEN_CALL.match(text, call_end + len(self._ends)):
            return None

        if "\n" not in value.strip("\n") and value.endswith("\n"):
            # After one line, a blank line may be the value's, or be where a server took the tag away.
            return None if value.endswith("\n\n") else end
        # A later closing tag may be this value's own, with markup inside it.
        return None if self._closes in text[end:call_end] else end


def found_or_end(text: str, token: str, start: int) -> int:
    at = text.find(token, start)
    return len(text) if at < 0 else at


def _read_elements(reader: Reader, name: str) -> list[Written]:
    """MiniMax M3 names each element after its key, nests them, and calls those of a list `item`."""
    start = reader.at
    arguments = _as_object(reader, _children(reader, "invoke", 0))
    return [Written(Call(name, dump(arguments), untyped=frozenset(arguments)), reader.text[start : reader.at])]


def _children(reader: Reader, parent: str, depth: int) -> list[tuple[str, Any]]:
    if depth >= MAX_DEPTH:
        reader.fail("too-deep")
    children = []
    while True:
        tag = tag_at(reader, _ELEMENT)
        reader.at = tag.end()
        if not tag["closes"]:
            children.append((tag["key"], _content(reader, tag["key"], depth + 1)))
        elif tag["key"] == parent:
            return children
        else:
            reader.fail("markup")


def _content(reader: Reader, key: str, depth: int) -> Any:
    end = reader.text.find(MINIMAX, reader.at)
    if end < 0:
        raise Cut
    text = reader.text[reader.at : end]
    reader.at = end
    children = _children(reader, key, depth)
    if not children:
        return text
    if text.strip():
        reader.fail("markup")
    if all(name == "item" for name, _ in children):
        return [value for _, value in children]
    return _as_object(reader, children)


def _as_object(reader: Reader, children: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in children:
        reader.put(result, key, value)
    return result


ELEMENTS = Body(_read_elements, (f"{MINIMAX}</",))
