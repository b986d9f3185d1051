"""Reads calls written with no markup: as JSON, or as `f(a=1)`."""

import re
from typing import Any

from proxy.repair.excerpts import CONTROL_TOKEN
from proxy.repair.findings import MAX_CALLS, Call
from proxy.repair.lenient import Cut, Reader, Unreadable
from proxy.repair.names import Names
from tool_registry.values import dump

# Some models escape underscores as they would in Markdown.
_NAME = re.compile(r"[^\W\d](?:[\w.-]|\\_|\\\Z){0,255}")
_GAP = re.compile(r"[\s,;]*+")
_FENCE = re.compile(r"```(?:json5?|jsonc|python|py|javascript|js|tool_calls?|tool_code)?(?![\w.(])", re.I)
_BEGUN_FRAME = re.compile(r"(?:`{1,2}|```\w{0,12}|<[^<>\s]{0,42})\Z")
_NAME_WORDS = frozenset(("name", "tool", "function", "func", "fn", "action", "method", "api", "recipient", "call"))
_ARGUMENT_WORDS = re.compile(
    r"(?:(?:tool|function|func|action|call|api) )?(?:arg(?:ument)?|param(?:eter)?|input|kwarg)s?"
)
_LISTS = frozenset(("tool calls", "function calls", "tool uses", "calls"))
_LABELS = frozenset(("id", "type", "index", "call id", "tool call id"))
_MAX_NESTING = 4


class Notation:
    """Reads at a reader's cursor. With `names`, only calls to those tools count; in markup, any name does."""

    def __init__(self, reader: Reader, names: Names | None, depth: int = 0) -> None:
        self._reader = reader
        self._names = names
        self._depth = depth

    def whole_text(self, *, final: bool) -> list[Call]:
        """Raises Unreadable unless the rest of the text is nothing but calls, and Cut while it may become so."""
        reader = self._reader
        calls: list[Call] = []
        while len(calls) <= MAX_CALLS:
            self._skip(_GAP if calls else re.compile(r"\s*+"))
            if not final and _BEGUN_FRAME.match(reader.text, reader.at):
                raise Cut
            if reader.at == len(reader.text):
                break
            if not self._skip(_FENCE) and not self._skip(CONTROL_TOKEN):
                calls += self.item()
        if not calls:
            raise Cut
        return calls

    def item(self) -> list[Call]:
        reader = self._reader
        reader.skip_space()
        first = reader.text[reader.at : reader.at + 1]
        if not first:
            raise Cut
        if self._depth > _MAX_NESTING:
            reader.fail()
        if first == "{":
            return self._object()
        if first == "[" or (first == "(" and self._depth):
            return self._list("]" if first == "[" else ")")
        if first in "\"'" and self._depth:
            return self._quoted()
        return self._named()

    def _inner(self, reader: Reader | None = None) -> "Notation":
        return Notation(reader or self._reader, self._names, self._depth + 1)

    def _skip(self, pattern: re.Pattern[str]) -> bool:
        found = pattern.match(self._reader.text, self._reader.at)
        self._reader.at = found.end() if found else self._reader.at
        return bool(found)

    def _list(self, closer: str) -> list[Call]:
        calls: list[Call] = []
        for _ in self._reader.entries(closer):
            calls += self._inner().item()
        return calls or self._reader.fail()

    def _quoted(self) -> list[Call]:
        """An item of a list: `"f(a=1)"`, or `"f"` followed by its arguments."""
        reader = self._reader
        begun = _NAME.match(reader.text, reader.at + 1)
        if self._names and reader.at + 1 < len(reader.text) and not (begun and self._names.may_begin(begun[0])):
            reader.fail()
        text = reader.value()
        if _NAME.fullmatch(text):
            name = self._tool(text)
            return [Call(name, self._arguments())] if reader.take(",") and reader.peek() == "{" else reader.fail()
        try:
            return self._inner(Reader(text)).whole_text(final=True)
        except Unreadable:
            reader.fail()

    def _named(self) -> list[Call]:
        reader = self._reader
        found = _NAME.match(reader.text, reader.at) or reader.fail()
        if found.end() == len(reader.text) and (not self._names or self._names.may_begin(found[0])):
            raise Cut
        reader.at = found.end()
        # Gemini wraps a call in `print`.
        if (
            not self._names
            and found[0] == "print"
            and re.match(r"\([\w.]+\(", reader.text[reader.at : reader.at + 200])
        ):
            return self._list(")")
        name = self._tool(found[0].replace("\\_", "_"))
        if reader.text.startswith("(", reader.at):
            return [Call(name, self._keywords())]
        return [Call(name, self._arguments())] if reader.peek() == "{" else reader.fail()

    def _keywords(self) -> str:
        reader = self._reader
        arguments: dict[str, Any] = {}
        for _ in reader.entries(")"):
            key = _NAME.match(reader.text, reader.at) or reader.fail()
            reader.at = key.end()
            if not reader.take("="):
                reader.fail()
            reader.put(arguments, key[0].replace("\\_", "_"), reader.value(1))
        reader.refuse_mixed_escapes()
        return dump(arguments)

    def _object(self) -> list[Call]:
        """Decides key by key, so that other JSON is let go at its first key."""
        reader = self._reader
        name = arguments = calls = None
        for _ in reader.entries("}"):
            key = reader.key()
            words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^a-zA-Z_ -]+", key[:80])).lower()
            is_name_key = bool(words) and _NAME_WORDS.issuperset(words.split())
            if words in _LABELS:
                if reader.peek() in "{[" or (
                    reader.value() not in ("function", "tool_use", "tool_call", "function_call") and words == "type"
                ):
                    reader.fail()
            elif calls:
                reader.fail()
            elif is_name_key and name is None and reader.peek() in "\"'":
                name = self._tool(reader.value())
            elif _ARGUMENT_WORDS.fullmatch(words) and arguments is None:
                arguments = self._arguments()
            elif name is not None or arguments is not None or reader.peek() not in "{[":
                reader.fail()
            elif is_name_key or words in _LISTS:
                calls = self._inner().item()
            else:
                calls = [Call(self._tool(key), self._arguments())]
        if calls:
            return calls
        # With no markup, a bare name may only be the answer to "which tool?".
        if name is None or (arguments is None and self._names):
            reader.fail()
        return [Call(name, "{}" if arguments is None else arguments)]

    def _arguments(self) -> str:
        reader = self._reader
        reader.peek()
        start = reader.at
        value = reader.value()
        if self._names:
            is_schema = isinstance(value, dict) and value.get("type") in ("object", "dict") and "properties" in value
            if is_schema or not (isinstance(value, dict) or str(value).startswith("{")):
                reader.fail()
        return value if isinstance(value, str) else reader.text[start : reader.at]

    def _tool(self, name: str) -> str:
        return name if not self._names or self._names.knows(name) else self._reader.fail()
