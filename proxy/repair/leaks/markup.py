"""Reads a run of calls in markup, from an opener to the first text that is not markup."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from proxy.repair.check import unreadable_fault
from proxy.repair.excerpts import CONTROL_TOKEN
from proxy.repair.findings import CUT_OFF, MAX_CALLS, Call
from proxy.repair.leaks.bodies import Body
from proxy.repair.leaks.formats import FORMATS, Format, is_word
from proxy.repair.leaks.notation import SPACE, Written
from proxy.repair.lenient import Cut, Reader, Unreadable
from proxy.repair.names import Names
from tool_registry.budget import tick


def any_of(tokens: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(tokens), key=len, reverse=True)))


def beginnings(tokens: Iterable[str]) -> frozenset[str]:
    return frozenset(token[:length] for token in tokens for length in range(1, len(token)))


OPENERS = {row.opens: [other for other in FORMATS if other.opens == row.opens] for row in FORMATS}

_OPENER = re.compile(any_of(OPENERS))
_BEGUN_OPENERS = beginnings(OPENERS)
_LONGEST_OPENER = max(map(len, OPENERS))
# A fence closes only the format that opened it. After any other, it begins a code sample.
_CLOSING_TAGS = {row.closes for row in FORMATS if row.closes and row.closes != "```"}
_CLOSER = re.compile(rf'(?!<\|"\|>)(?:{any_of(_CLOSING_TAGS)}|{CONTROL_TOKEN.pattern})')
_MORE_JSON = re.compile(r"""\s*+[,:"'\]}]""")
_NAME_IN_JSON = re.compile(r"""["']name["']\s*+:\s*+["']([\w.-]{1,128})["']""")
_MAX_WRAPPERS = 3


@dataclass(frozen=True, slots=True)
class Found:
    """A call in a reply's text. A text that holds all of its `marks` holds its markup."""

    call: Call
    start: int
    end: int
    marks: tuple[str, ...]
    value_ends: tuple[str, ...] = ()


class _Head(NamedTuple):
    """A format's opener and head, from `start` to `end`. `name` is None where the body gives it."""

    row: Format
    start: int
    end: int
    name: str | None


def after_space(text: str, at: int) -> int:
    space = SPACE.match(text, at)
    assert space is not None
    return space.end()


def opens_call(text: str, at: int, names: Names) -> bool:
    """Whether a call, good or bad, stands behind the opener at `at`. Raises Cut if the text ends too soon to say."""
    return _call_head(text, at, names) is not None


def read_run(text: str, at: int, names: Names) -> tuple[list[Found], int]:
    """The calls, bad ones too, and where their markup ends."""
    calls: list[Found] = []
    end = at
    while len(calls) <= MAX_CALLS:
        tick()
        at = after_space(text, end)
        found = _read_calls(text, at, names)
        if found:
            calls += found
            end = found[-1].end
            continue
        closer = _CLOSER.match(text, at)
        if closer is None:
            return calls, end
        end = closer.end()
    return calls, len(text)  # The reply will be refused for its number of calls, so the rest need not be read.


def after_closers(text: str, at: int) -> int:
    while closer := _CLOSER.match(text, after_space(text, at)):
        tick()
        at = closer.end()
    return at


def malformed(name: str, markup: str) -> Call:
    return Call(name, markup, fault=unreadable_fault(Unreadable("markup"), markup))


def _call_head(text: str, at: int, names: Names) -> _Head | None:
    """The head of the call at `at`, inside any wrappers."""
    for _ in range(_MAX_WRAPPERS + 1):
        head = _head(text, at, names)
        if head is None or head.row.body is not None:
            return head
        at = after_space(text, head.end)
        if text[at : at + _LONGEST_OPENER] in _BEGUN_OPENERS:
            raise Cut
    return None


def _head(text: str, at: int, names: Names) -> _Head | None:
    opener = _OPENER.match(text, at)
    if opener is None:
        return None
    unfinished = False
    for row in OPENERS[opener[0]]:
        head = row.pattern.match(text, opener.end(), partial=True)
        if head is None:
            continue
        if head.partial:
            unfinished = True
        elif not is_word(row.opens) or names.knows(head["name"]):
            return _Head(row, at, head.end(), head.groupdict().get("name"))
    if unfinished:
        raise Cut
    return None


def _read_calls(text: str, at: int, names: Names) -> list[Found]:
    try:
        head = _call_head(text, at, names)
    except Cut:
        if is_word(text[at]):
            return []
        return [_to_the_end(Call("", text[at:], fault=CUT_OFF), at)]
    if head is not None and head.row.body is not None:
        return _read_body(text, head, head.row.body)
    # Among calls, an opener that leads to no call is a call gone wrong: the others must not go out without it.
    opener = _OPENER.match(text, at)
    if opener is None or OPENERS[opener[0]][0].opens_text_too:
        return []
    return [_to_the_end(malformed("", text[at:]), at)]


def _to_the_end(call: Call, start: int) -> Found:
    return Found(call, start, start + len(call.arguments), (call.arguments,))


def _read_body(text: str, head: _Head, body: Body) -> list[Found]:
    reader = Reader(text, head.end)
    try:
        calls = body.read(reader, head.name or "")
        if _MORE_JSON.match(text, reader.at):
            reader.fail()
        end = reader.at
    except Unreadable as error:
        end = _end_of_bad_call(text, head.row, error, reader.at)
        calls = [_bad_call(text[head.end : end], head, error)]
    end = _after_own_closer(text, end, head.row)
    return [Found(call, head.start, end, _marks(text, head, source), body.value_ends) for call, source in calls]


def _marks(text: str, head: _Head, source: str) -> tuple[str, ...]:
    if head.name is None:
        return head.row.opens, source  # One of a list may have been copied without the rest.
    return (text[head.start : head.end] + source,)


def _after_own_closer(text: str, end: int, row: Format) -> int:
    at = after_space(text, end)
    if row.closes and text.startswith(row.closes, at) and not _OPENER.match(text, at):
        return at + len(row.closes)
    return end


def _end_of_bad_call(text: str, row: Format, error: Unreadable, read_to: int) -> int:
    if row.closes is None or isinstance(error, Cut):
        return len(text)
    # A closer before the place where reading failed stood inside a string.
    closer = text.find(row.closes, max(error.at, read_to))
    if closer < 0:
        return len(text)
    return closer


def _bad_call(body: str, head: _Head, error: Unreadable) -> Written:
    name = head.name
    if name is None:
        named = _NAME_IN_JSON.search(body)
        name = named[1] if named else ""
    fault = unreadable_fault(Unreadable(error.code, max(error.at - head.end, 0)), body)
    return Written(Call(name, body, fault=fault), body)
