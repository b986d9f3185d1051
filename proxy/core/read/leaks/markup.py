"""Reads a run of calls in markup, from an opener to the first text that is not markup."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import regex

from proxy.core.model.excerpts import CONTROL_TOKEN
from proxy.core.model.findings import CUT_OFF, MAX_CALLS
from proxy.core.model.names import Names
from proxy.core.model.reply import Call
from proxy.core.read.faults import unreadable_fault
from proxy.core.read.leaks.bodies import Body
from proxy.core.read.leaks.elements import Element, element_at, has_only_fields
from proxy.core.read.leaks.formats import FORMATS, TEXT_MESSAGES
from proxy.core.read.leaks.notation import SPACE, Written, kimi_id
from proxy.core.read.leaks.rows import TAG, Format, is_word
from proxy.core.read.leaks.shapes import CALL_TOKEN, ends_reply, has_payload, is_last_token, opening_token
from proxy.core.read.leaks.tags import MINIMAX, found_or_end
from proxy.core.read.lenient import Cut, Reader, Unreadable
from tool_registry.budget import tick


def any_of(tokens: Iterable[str]) -> str:
    """The longest that matches. Grouped by first character, so that a search tries few of them at any place."""
    groups = groupby(sorted(set(tokens), key=lambda token: (token[0], -len(token))), key=lambda token: token[0])
    return "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(token[1:]) for token in group)})" for first, group in groups
    )


def beginnings(tokens: Iterable[str]) -> frozenset[str]:
    return frozenset(token[:length] for token in tokens for length in range(1, len(token)))


OPENERS = {row.opens: [other for other in FORMATS if other.opens == row.opens] for row in FORMATS}

_OPENER = re.compile(any_of(OPENERS))
_CALL_TAG = re.compile(any_of(row.opens for row in FORMATS if row.opens.endswith(">") and not row.opens_text_too))
_BEGUN_OPENERS = beginnings(OPENERS)
_LONGEST_OPENER = max(map(len, OPENERS))
# A fence closes only the format that opened it. After any other, it begins a code sample.
_CLOSING_TAGS = {row.closes for row in FORMATS if row.closes and row.closes != "```"}
# After a call, the closer of a value is left over from one that was cut short, and must stay to be seen.
_VALUE_ENDS = {token for row in FORMATS if row.body for token in row.body.value_ends}
_CLOSER = re.compile(
    rf"{any_of(_CLOSING_TAGS)}|(?!{any_of(_VALUE_ENDS)})(?:{CONTROL_TOKEN.pattern}|{CALL_TOKEN.pattern})"
)
_TEXT_MESSAGE = re.compile(any_of(TEXT_MESSAGES))
_MORE_JSON = re.compile(rf"""\s*+(?!{re.escape(MINIMAX)})[,:"'\]}}]""")
_NAME_IN_JSON = re.compile(r"""["']name["']\s*+:\s*+["']([\w.-]{1,128})["']""")
_WORD = re.compile(r"\w[\w.-]*+")
_OPENING_FENCE = regex.compile(r"```[\w+-]{0,20}+[ \t]{0,8}+\r?\n\s{0,40}+")
_NAMED_WITHIN = 160
_MAX_WRAPPERS = 4
_UNKNOWN_WRAPPER = Format("", TAG)


@dataclass(frozen=True, slots=True)
class Found:
    """A call in a reply's text. A text that holds all of its `marks` holds its markup."""

    call: Call
    start: int
    end: int
    marks: tuple[str, ...]
    value_ends: tuple[str, ...] = ()
    may_be_prose: bool = False
    """Call tokens that we can't read, with prose after them. They count only beside a call."""
    may_be_document: bool = False
    """Made-up tags that are more like a document or a result. To write them again confirms nothing."""
    is_made_up: bool = False
    """Tags that no template defines, which an answer in XML could have too."""


class _Head(NamedTuple):
    """A format's opener and head, from `start` to `end`. `name` is None where the body gives it."""

    row: Format
    start: int
    end: int
    name: str | None
    number: str | None = None
    element: Element | None = None


def after_space(text: str, at: int) -> int:
    space = SPACE.match(text, at)
    assert space is not None
    return space.end()


def opens_call(text: str, at: int, names: Names) -> bool:
    """Whether a call, good or bad, stands behind the opener at `at`. Raises Cut if the text ends too soon to say."""
    return _call_head(text, at, names) is not None


def opens_with_fenced_markup(text: str, at: int, names: Names, *, final: bool) -> bool:
    """Whether a code fence stands at `at`, with an opener first in it. Unless `final`, raises Cut while one may."""
    fence = _OPENING_FENCE.match(text, at, partial=not final)
    if fence is None:
        return False
    rest = text[fence.end() : fence.end() + _LONGEST_OPENER]
    if not final and (fence.partial or not rest or rest in _BEGUN_OPENERS):
        raise Cut
    if _OPENER.match(rest):
        return not is_word(rest)
    try:
        return element_at(text, fence.end(), names) is not None
    except Cut:
        if not final:
            raise
        return False


def is_damaged_call(text: str, at: int, *, final: bool) -> bool:
    """Whether a token that opens no known format seems part of a call. Unless `final`, raises Cut while it may."""
    return is_last_token(text, at, final=final) or _is_used_token(text, at, final=final)


def call_in_name(call: Call, names: Names) -> Call | None:
    """The call, where a server has put the whole of its GLM markup into the name."""
    if "<arg_key>" not in call.name or call.arguments.strip() not in ("", "{}"):
        return None
    text = f"<tool_call>{call.name.removeprefix('<tool_call>').removesuffix('</tool_call>')}</tool_call>"
    found = _read_calls(text, 0, names)
    if len(found) != 1 or found[0].call.fault or found[0].end < len(text):
        return None
    return replace(call, name=found[0].call.name, arguments=found[0].call.arguments, untyped=found[0].call.untyped)


def read_run(text: str, at: int, names: Names) -> tuple[list[Found], int]:
    """The calls, bad ones too, and where their markup ends."""
    calls: list[Found] = []
    end = at
    while len(calls) <= MAX_CALLS:
        tick()
        at = after_space(text, end)
        if calls and _TEXT_MESSAGE.match(text, at):
            return calls, end
        found = _read_calls(text, at, names)
        if not found and not calls:
            found = [_to_the_end(malformed("", text[at:]), at)]  # A closer, whose call has lost its start.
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
    """Of the first format that fits at `at`."""
    opener = _OPENER.match(text, at)
    if opener and (head := _head_among(OPENERS[opener[0]], opener, names)):
        return head
    if element := element_at(text, at, names):
        return _Head(element.row, at, element.end, element.name, element=element)
    token = None if opener else opening_token(text, at)
    return _head_among([_UNKNOWN_WRAPPER], token, names) if token else None


def _head_among(rows: list[Format], opener: re.Match[str], names: Names) -> _Head | None:
    unfinished = False
    for row in rows:
        head = row.pattern.match(opener.string, opener.end(), partial=True)
        if head is None:
            continue
        if head.partial:
            unfinished = True
        elif not row.offered_only or names.knows(head["name"]):
            groups = head.groupdict()
            return _Head(row, opener.start(), head.end(), groups.get("name"), groups.get("number"))
    if unfinished:
        raise Cut
    return None


def _read_calls(text: str, at: int, names: Names) -> list[Found]:
    try:
        head = _call_head(text, at, names)
    except Cut:
        if is_word(text[at]) or text[at:].rstrip() in _CLOSING_TAGS:
            return []
        return [_to_the_end(Call("", text[at:], fault=CUT_OFF), at)]
    if head is not None and head.row.body is not None:
        found = _read_body(text, head, head.row.body)
        call = found[0].call
        if head.element:
            is_sure = head.element.is_sure and has_only_fields(call, names)
            return [replace(found[0], may_be_document=not is_sure, is_made_up=head.start == at)]
        # "default_api.get_weather(city) gives the forecast." is a sentence.
        if call.fault and call.fault != CUT_OFF and head.row.offered_only:
            line = _line_of_prose(call.name, text, at)
            if not ends_reply(line.call.arguments, 0):
                return [line]
        return found

    # No format reads this, and yet something like a call stands behind the token.
    if _is_used_token(text, at, final=True):
        name = next(filter(names.knows, _WORD.findall(text, at, at + _NAMED_WITHIN)), "")
        if ends_reply(text, at):
            return [_to_the_end(malformed(name, text[at:]), at)]
        return [_line_of_prose(name, text, at)]

    # Among calls, an opener that leads to no call is a call gone wrong: the others must not go out without it.
    if _is_opener(text, at):
        return [_to_the_end(malformed("", text[at:]), at)]
    return []


def _is_used_token(text: str, at: int, *, final: bool) -> bool:
    token = opening_token(text, at) or _CALL_TAG.match(text, at)
    return token is not None and has_payload(text, token.end(), final=final)


def _is_opener(text: str, at: int) -> bool:
    opener = _OPENER.match(text, at)
    if opener is None:
        return opening_token(text, at) is not None
    # MiniMax M3 begins its closing tags with the token that begins its calls.
    closer = _CLOSER.match(text, at)
    is_start_of_closer = closer is not None and closer.end() > opener.end()
    return not is_start_of_closer and not OPENERS[opener[0]][0].opens_text_too


def _line_of_prose(name: str, text: str, at: int) -> Found:
    line = text[at : found_or_end(text, "\n", at)]
    return Found(malformed(name, line), at, at + len(line), (line,), may_be_prose=True)


def _to_the_end(call: Call, start: int) -> Found:
    return Found(call, start, start + len(call.arguments), (call.arguments,))


def _read_body(text: str, head: _Head, body: Body) -> list[Found]:
    closes = head.row.closes
    reader = Reader(text, head.end)
    try:
        calls = body.read(reader, head.name or "")
        if _MORE_JSON.match(text, reader.at):
            reader.fail()
        end = reader.at
    except Unreadable as error:
        end = len(text)
        if closes is not None and not isinstance(error, Cut):
            # A closer before the place where reading failed stood inside a string.
            end = found_or_end(text, closes, max(error.at, reader.at))
        source = text[head.end : end]
        name = head.name
        if name is None:
            named = _NAME_IN_JSON.search(source)
            name = named[1] if named else ""
        fault = unreadable_fault(Unreadable(error.code, max(error.at - head.end, 0)), source)
        calls = [Written(Call(name, source, fault=fault), source)]
    if head.name and head.number:
        calls[0].call.id = kimi_id(head.name, head.number)

    at = after_space(text, end)
    if closes and text.startswith(closes, at) and not _OPENER.match(text, at):
        end = at + len(closes)

    found = []
    for call, source in calls:
        # One of a list may have been copied without the rest, so there the opener is a mark of its own.
        marks = (head.row.opens, source) if head.name is None else (text[head.start : head.end] + source,)
        found.append(Found(call, head.start, end, marks, body.value_ends))
    return found
