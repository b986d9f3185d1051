"""The ways to write what stands between a call's opener and its closer. The formats share them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from proxy.core.model.findings import MAX_CALLS
from proxy.core.model.reply import Call
from proxy.core.read.leaks.notation import Notation, Written
from proxy.core.read.lenient import Reader
from tool_registry.budget import tick
from tool_registry.values import dump

_OPENING_FENCE = re.compile(r"```\w*+")
_CLOSING_FENCE = re.compile(r"\s*+```")
_BEFORE_NEXT_CALL = re.compile(r"[\s,;]*+(?=\{|[\w.]++\()")
_STRAY_BRACKETS = re.compile(r"[}\];]*+")
_STRAY_BRACES = re.compile(r"\}*+")
_GEMMA_DELIMITERS = ('<|"|>', "<escape>", "<ctrl46>")
_UNDELIMITED = re.compile(r"(?:[^,{}\[\]<]++|, )*+")
_KEY_IN_TEXT = re.compile(r"(?:, |，\s*+)\w++[:：=]")
_ASSIGNED_KEY = re.compile(r"(\w[\w-]*+)\s*+=")
_ASSIGNED = re.compile(r"[^,{}\[\]<()]*+")


class Body(NamedTuple):
    """`read` takes the name that the format's head gave. `value_ends` are tokens that a value has no way to escape."""

    read: Callable[[Reader, str], list[Written]]
    value_ends: tuple[str, ...] = ()


def _read_notation(reader: Reader, name: str) -> list[Written]:
    fenced = reader.skip(_OPENING_FENCE)
    calls = Notation(reader, None).item()
    while len(calls) <= MAX_CALLS and (gap := _BEFORE_NEXT_CALL.match(reader.text, reader.at)):
        reader.at = gap.end()
        calls += Notation(reader, None).item()
    reader.skip(_CLOSING_FENCE if fenced else _STRAY_BRACKETS)
    return calls


def _read_python(reader: Reader, name: str) -> list[Written]:
    return Notation(reader, None).after_name(reader.at, name)


def _read_printed(reader: Reader, name: str) -> list[Written]:
    calls = _read_python(reader, name)
    if not reader.take(")"):
        reader.fail()
    return calls


def _read_json(reader: Reader, name: str) -> list[Written]:
    reader.peek()
    start = reader.at
    reader.value()
    arguments = reader.text[start : reader.at]
    reader.skip(_STRAY_BRACES)
    return [Written(Call(name, arguments), arguments)]


def _read_gemma(reader: Reader, name: str) -> list[Written]:
    start = reader.at
    inner = Reader(reader.text, start, _GEMMA_DELIMITERS)
    arguments: dict[str, Any] = {}
    untyped: set[str] = set()
    in_parentheses = inner.peek() == "("
    for _ in inner.entries(")" if in_parentheses else "}"):
        tick()
        # The model may drift to `key=` from its own `key:`.
        inner.peek()
        assigned = _ASSIGNED_KEY.match(inner.text, inner.at)
        if assigned:
            key, inner.at = assigned[1], assigned.end()
        else:
            key = inner.key()

        inner.peek()
        # In a value with no delimiters, full-width punctuation is text.
        if inner.text[inner.at] in "\"'<[{":
            value = inner.value(1)
        else:
            # The server stripped the value's delimiters. In it, `, word:` may be text or the next key.
            value = inner.skip(_ASSIGNED if in_parentheses or assigned else _UNDELIMITED)
            if _KEY_IN_TEXT.search(value):
                inner.fail("markup")
            untyped.add(key)
        inner.put(arguments, key, value)

    inner.refuse_mixed_spellings()
    reader.at = inner.at
    return [Written(Call(name, dump(arguments), untyped=frozenset(untyped)), reader.text[start : reader.at])]


NOTATION = Body(_read_notation)
PYTHON = Body(_read_python)
PRINTED = Body(_read_printed)
JSON = Body(_read_json)
GEMMA = Body(_read_gemma, (*_GEMMA_DELIMITERS, "<tool_call|>", "<end_function_call>"))
# With no closer and no delimiters, a brace is all that ends a value.
STRIPPED_GEMMA = Body(_read_gemma, (*_GEMMA_DELIMITERS, "}"))
STRIPPED_GEMMA_CALL = Body(_read_gemma, (*_GEMMA_DELIMITERS, ")"))
