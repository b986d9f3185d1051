"""Reads calls that name their own tool: as JSON, or as `f(a=1)`."""

import re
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
_PRINTED = "print(default_api."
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
            reader.skip(_GAP if calls else SPACE)
            if not final and _BEGUN_FRAME.match(reader.text, reader.at):
                raise Cut
            if reader.at == len(reader.text):
                break
            is_frame = reader.skip(_FENCE) or reader.skip(CONTROL_TOKEN)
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
        """A call that begins with the name of its tool."""
        reader = self._reader
        start = reader.at
        if _PRINTED.startswith(reader.text[start : start + len(_PRINTED) + 1]):
            raise Cut
        word = self._word()
        if reader.at == len(reader.text) and self._may_name_a_tool(start):
            raise Cut
        # Gemini wraps a call in `print`. With no markup, only its own prefix tells that from a program.
        is_printed = self._names is None and word == "print" and _WRAPPED_CALL.match(reader.text, reader.at)
        if is_printed or reader.text.startswith(_PRINTED, start):
            return self._list(")")
        return self.after_name(start, self._tool(word))

    def after_name(self, start: int, name: str) -> list[Written]:
        """The rest of a call that began at `start`."""
        reader = self._reader

        # `f({"a": 1})`
        if reader.skip(_ONE_OBJECT):
            arguments = self._arguments()
            if not reader.take(")"):
                reader.fail()
            return self._written(start, name, arguments)

        # `f(a=1)`
        if reader.text.startswith("(", reader.at):
            return self._written(start, name, self._keywords())

        # `f:0{"a": 1}`, which is what is left of Kimi's markup without its openers.
        if reader.text.startswith(":", reader.at):
            number = _KIMI_NUMBER.match(reader.text, reader.at, partial=True)
            if number is None:
                reader.fail()
            if number.partial:
                raise Cut
            reader.at = number.end()
            name = name.removeprefix("functions.")
            call = Call(name, self._arguments(), kimi_id(name, number[1]))
            return [Written(call, reader.text[start : reader.at])]

        # `f {"a": 1}`
        if reader.peek() != "{":
            reader.fail()
        return self._written(start, name, self._arguments())

    def _word(self) -> str:
        word = self._reader.skip(_NAME) or self._reader.fail()
        return word.replace("\\_", "_")

    def _keywords(self) -> str:
        reader = self._reader
        arguments: dict[str, Any] = {}
        for _ in reader.entries(")"):
            key = self._word()
            if not reader.take("="):
                reader.fail()
            reader.put(arguments, key, reader.value(1))
        reader.refuse_mixed_spellings()
        return dump(arguments)

    def _object(self) -> list[Written]:
        """A name and arguments, or else whole calls. Decides key by key, so other JSON is let go at its first key."""
        reader = self._reader
        start = reader.at
        name: str | None = None
        arguments: str | None = None
        calls: list[Written] = []
        for _ in reader.entries("}"):
            key_start = reader.at
            key = reader.key()
            words = " ".join(_KEY_WORD.findall(key[:80])).lower()
            is_name_key = bool(words) and _NAME_KEYS.issuperset(words.split())

            if words in _LABEL_KEYS:
                if reader.peek() in "{[":
                    reader.fail()
                label = reader.value()
                if words == "type" and label not in _CALL_TYPES:
                    reader.fail()
            elif calls:
                reader.fail()
            elif is_name_key and name is None and reader.peek() in "\"'":
                name = self._tool(reader.value())
            elif _ARGUMENT_KEY.fullmatch(words) and arguments is None:
                arguments = self._arguments()
            elif name is not None or arguments is not None or reader.peek() not in "{[":
                reader.fail()
            elif is_name_key or words in _LIST_KEYS:
                # `"function": {…}` or `"tool_calls": […]`
                calls = self._inner(reader).item()
            else:
                # A tool's name as the key of its arguments.
                calls = self._written(key_start, self._tool(key), self._arguments())

        if calls:
            return calls
        if name is None:
            reader.fail()
        if arguments is not None:
            return self._written(start, name, arguments)
        if self._names is not None:
            reader.fail()  # With no markup, a name alone may only be the answer to "which tool?".
        return self._written(start, name, "{}")

    def _arguments(self) -> str:
        reader = self._reader
        reader.peek()
        start = reader.at
        value = reader.value()

        if isinstance(value, dict):
            is_schema = value.get("type") in ("object", "dict") and "properties" in value
            may_be_arguments = not is_schema
        else:
            may_be_arguments = isinstance(value, str) and value.startswith("{")
        if self._names is not None and not may_be_arguments:
            reader.fail()
        return value if isinstance(value, str) else reader.text[start : reader.at]

    def _tool(self, name: str) -> str:
        if self._names is not None and not self._names.knows(name):
            self._reader.fail()
        return name
