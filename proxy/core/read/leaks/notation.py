"""Reads calls that name their own tool: as JSON, or as `f(a=1)`."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import regex

from proxy.core.model.excerpts import CONTROL_TOKEN
from proxy.core.model.findings import MAX_CALLS
from proxy.core.model.names import Names
from proxy.core.model.reply import Call
from proxy.core.read.faults import unreadable_fault
from proxy.core.read.lenient import Cut, Reader, Unreadable
from tool_registry.budget import tick
from tool_registry.values import dump

SPACE = re.compile(r"\s*+")

# Some models escape underscores as they would in Markdown.
_NAME = re.compile(r"[^\W\d](?:[\w.-]|\\_|\\\Z){0,255}")
_GAP = re.compile(r"[\s,;]*+")
_FENCE = re.compile(r"```(?:json5?|jsonc|python|py|javascript|js|tool_calls?|tool_code)?(?![\w.(])", re.I)
_BEGUN_FRAME = re.compile(r"(?:`{1,2}|```\w{0,12}|<[^<>\s]{0,42})\Z")
_WRAPPED_CALL = re.compile(r"\([\w.]{1,200}\(")
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^a-zA-Z_ -]+")
_NAME_KEYS = frozenset(("name", "tool", "function", "func", "fn", "action", "method", "api", "recipient", "call"))
_ARGUMENT_KEY = re.compile(
    r"(?:(?:tool|function|func|action|call|api) )?(?:arg(?:ument)?|param(?:eter)?|input|kwarg)s?"
)
_LIST_KEYS = frozenset(("tool calls", "function calls", "tool uses", "calls"))
_LABEL_KEYS = frozenset(("id", "type", "index", "call id", "tool call id"))
_CALL_TYPES = ("function", "tool_use", "tool_call", "function_call")
_MAX_NESTING = 4
_KIMI_NUMBER = regex.compile(r":(\d{1,9}+)\s*+(?:<\|tool_call_argument_begin\|>\s*+)?(?=\{)")
_ONE_OBJECT = re.compile(r"\(\s*+(?=\{)")


class Written(NamedTuple):
    """A call, and the text that it was read from."""

    call: Call
    source: str


@dataclass(slots=True)
class _Envelope:
    """What an object has held so far: a name and arguments, or else whole calls."""

    name: str | None = None
    arguments: str | None = None
    calls: list[Written] | None = None


def skip(reader: Reader, pattern: re.Pattern[str]) -> bool:
    found = pattern.match(reader.text, reader.at)
    if found is None:
        return False
    reader.at = found.end()
    return True


def kimi_id(name: str, number: str) -> str:
    """Kimi goes on calling well only if the ids in its history have this form."""
    return f"functions.{name}:{number}"


def read_bare(text: str, at: int, names: Names, *, final: bool) -> list[Written]:
    """The calls, if the text from `at` is nothing else. Unless `final`, raises Cut while it may become so."""
    reader = Reader(text, at, past_comments=True)
    try:
        calls = Notation(reader, names).whole_text(final=final)
    except Unreadable as error:
        if isinstance(error, Cut) and not final:
            raise
        return []
    if reader.comment_at is not None:
        for written in calls:
            written.call.fault = unreadable_fault(Unreadable("comment", reader.comment_at), text)
    return calls


class Notation:
    """Reads at a reader's cursor. With `names`, only calls to those tools count; in markup, any name does."""

    def __init__(self, reader: Reader, names: Names | None, depth: int = 0) -> None:
        self._reader = reader
        self._names = names
        self._depth = depth

    def whole_text(self, *, final: bool) -> list[Written]:
        """Raises Unreadable unless the rest of the text is nothing but calls, and Cut while it may become so."""
        reader = self._reader
        calls: list[Written] = []
        while len(calls) <= MAX_CALLS:
            tick()
            skip(reader, _GAP if calls else SPACE)
            if not final and _BEGUN_FRAME.match(reader.text, reader.at):
                raise Cut
            if reader.at == len(reader.text):
                break
            is_frame = skip(reader, _FENCE) or skip(reader, CONTROL_TOKEN)
            if not is_frame:
                calls += self.item()
        if not calls:
            raise Cut
        return calls

    def item(self) -> list[Written]:
        tick()
        reader = self._reader
        reader.skip_space()
        if reader.at == len(reader.text):
            raise Cut
        if self._depth > _MAX_NESTING:
            reader.fail()
        first = reader.text[reader.at]
        if first == "{":
            return self._object()
        if first == "[":
            return self._list("]")
        if first == "(" and self._depth:
            return self._list(")")
        if first in "\"'" and self._depth:
            return self._quoted()
        return self._named()

    def _inner(self, reader: Reader) -> "Notation":
        return Notation(reader, self._names, self._depth + 1)

    def _written(self, start: int, name: str, arguments: str) -> list[Written]:
        return [Written(Call(name, arguments), self._reader.text[start : self._reader.at])]

    def _list(self, closer: str) -> list[Written]:
        calls: list[Written] = []
        for _ in self._reader.entries(closer):
            calls += self._inner(self._reader).item()
        if not calls:
            self._reader.fail()
        return calls

    def _quoted(self) -> list[Written]:
        """An item of a list: `"f(a=1)"`, or `"f"` followed by its arguments."""
        reader = self._reader
        start = reader.at
        if not self._may_name_a_tool(start + 1):
            reader.fail()
        text = reader.value()
        if not _NAME.fullmatch(text):
            try:
                return self._inner(Reader(text)).whole_text(final=True)
            except Unreadable:
                reader.fail()
        name = self._tool(text)
        if not reader.take(",") or reader.peek() != "{":
            reader.fail()
        return self._written(start, name, self._arguments())

    def _may_name_a_tool(self, at: int) -> bool:
        if self._names is None or at == len(self._reader.text):
            return True
        begun = _NAME.match(self._reader.text, at)
        return begun is not None and self._names.may_begin(begun[0])

    def _named(self) -> list[Written]:
        """`f(a=1)`, or `f {"a": 1}`."""
        reader = self._reader
        start = reader.at
        word = self._word()
        if reader.at == len(reader.text) and self._may_name_a_tool(start):
            raise Cut
        # Gemini wraps a call in `print`.
        if self._names is None and word == "print" and _WRAPPED_CALL.match(reader.text, reader.at):
            return self._list(")")
        return self._after_name(start, self._tool(word))

    def _after_name(self, start: int, name: str) -> list[Written]:
        reader = self._reader
        if skip(reader, _ONE_OBJECT):
            return self._written(start, name, self._closed_object())
        if reader.text.startswith("(", reader.at):
            return self._written(start, name, self._keywords())
        if reader.text.startswith(":", reader.at):
            return self._numbered(start, name.removeprefix("functions."))
        if reader.peek() != "{":
            reader.fail()
        return self._written(start, name, self._arguments())

    def _closed_object(self) -> str:
        """`f({"a": 1})`."""
        arguments = self._arguments()
        if not self._reader.take(")"):
            self._reader.fail()
        return arguments

    def _numbered(self, start: int, name: str) -> list[Written]:
        """`f:0{"a": 1}`, which is what is left of Kimi's markup without its openers."""
        reader = self._reader
        number = _KIMI_NUMBER.match(reader.text, reader.at, partial=True)
        if number is None:
            reader.fail()
        if number.partial:
            raise Cut
        reader.at = number.end()
        call = Call(name, self._arguments(), kimi_id(name, number[1]))
        return [Written(call, reader.text[start : reader.at])]

    def _word(self) -> str:
        reader = self._reader
        start = reader.at
        if not skip(reader, _NAME):
            reader.fail()
        return reader.text[start : reader.at].replace("\\_", "_")

    def _keywords(self) -> str:
        reader = self._reader
        arguments: dict[str, Any] = {}
        for _ in reader.entries(")"):
            key = self._word()
            if not reader.take("="):
                reader.fail()
            reader.put(arguments, key, reader.value(1))
        reader.refuse_mixed_escapes()
        return dump(arguments)

    def _object(self) -> list[Written]:
        """Decides key by key, so that other JSON is let go at its first key."""
        reader = self._reader
        start = reader.at
        envelope = _Envelope()
        for _ in reader.entries("}"):
            self._entry(envelope)
        if envelope.calls:
            return envelope.calls
        if envelope.name is None:
            reader.fail()
        if envelope.arguments is not None:
            return self._written(start, envelope.name, envelope.arguments)
        if self._names is not None:
            reader.fail()  # With no markup, a name alone may only be the answer to "which tool?".
        return self._written(start, envelope.name, "{}")

    def _entry(self, envelope: _Envelope) -> None:
        reader = self._reader
        start = reader.at
        key = reader.key()
        words = " ".join(_KEY_WORD.findall(key[:80])).lower()
        if words in _LABEL_KEYS:
            self._label(words)
        elif envelope.calls:
            reader.fail()
        elif _is_name_key(words) and envelope.name is None and reader.peek() in "\"'":
            envelope.name = self._tool(reader.value())
        elif _ARGUMENT_KEY.fullmatch(words) and envelope.arguments is None:
            envelope.arguments = self._arguments()
        elif envelope == _Envelope():
            envelope.calls = self._calls_under(key, words, start)
        else:
            reader.fail()

    def _label(self, words: str) -> None:
        reader = self._reader
        if reader.peek() in "{[":
            reader.fail()
        value = reader.value()
        if words == "type" and value not in _CALL_TYPES:
            reader.fail()

    def _calls_under(self, key: str, words: str, start: int) -> list[Written]:
        """`"tool_calls": […]`, `"function": {…}`, or a tool's name as the key of its arguments."""
        if self._reader.peek() not in "{[":
            self._reader.fail()
        if _is_name_key(words) or words in _LIST_KEYS:
            return self._inner(self._reader).item()
        return self._written(start, self._tool(key), self._arguments())

    def _arguments(self) -> str:
        reader = self._reader
        reader.peek()
        start = reader.at
        value = reader.value()
        if self._names is not None and not _may_be_arguments(value):
            reader.fail()
        if isinstance(value, str):
            return value
        return reader.text[start : reader.at]

    def _tool(self, name: str) -> str:
        if self._names is not None and not self._names.knows(name):
            self._reader.fail()
        return name


def _is_name_key(words: str) -> bool:
    return bool(words) and _NAME_KEYS.issuperset(words.split())


def _may_be_arguments(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, str) and value.startswith("{")
    is_schema = value.get("type") in ("object", "dict") and "properties" in value
    return not is_schema
