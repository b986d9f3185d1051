"""Reads a run of calls in markup, from an opener to the first text that is not markup."""

import re
from collections.abc import Iterable

from proxy.repair.check import unreadable_fault
from proxy.repair.excerpts import CONTROL_TOKEN
from proxy.repair.findings import CUT_OFF, MAX_CALLS, Call
from proxy.repair.leaks.formats import FORMATS, Format
from proxy.repair.lenient import Cut, Reader, Unreadable
from proxy.repair.names import Names
from tool_registry.budget import tick


def any_of(tokens: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(tokens), key=len, reverse=True)))


OPENER = re.compile(any_of(row.opens for row in FORMATS))
_BEGUN_OPENERS = {row.opens[:length] for row in FORMATS for length in range(1, len(row.opens))}
_CLOSER = re.compile(any_of(row.closes for row in FORMATS if row.closes) + "|" + CONTROL_TOKEN.pattern)
_SPACE = re.compile(r"\s*+")
_MORE_JSON = re.compile(r"""\s*+[,:"'\]}]""")
_NAME_IN_JSON = re.compile(r"""["']name["']\s*:\s*["']([\w.-]{1,128})["']""")
# More than the longest token, so that what follows a call is seen whole before it is judged.
_LOOKAHEAD = 48


def read_markup(text: str, at: int, names: Names, *, final: bool) -> tuple[list[Call], int]:
    """The calls, bad ones too, and where the markup ends. Unless `final`, raises Cut where more text could matter."""
    calls: list[Call] = []
    start = end = at
    while len(calls) <= MAX_CALLS:
        tick()
        space = _SPACE.match(text, end)
        at = space.end() if space else end
        if found := _read_one(text, at, names, final=final, begun=bool(calls)):
            calls += found[0]
            end = found[1]
        elif calls and not final and len(text) - at < _LOOKAHEAD and text[at:] in _BEGUN_OPENERS:
            raise Cut  # a fence may close one call or open the next
        elif calls and (closer := _CLOSER.match(text, at)):
            end = closer.end()
        elif end > start and not final and len(text) - at < _LOOKAHEAD and (at == len(text) or text[at] in "<[`c"):
            raise Cut
        else:
            break
    return calls, end


def _read_one(text: str, at: int, names: Names, *, final: bool, begun: bool) -> tuple[list[Call], int] | None:
    unfinished = False
    for row in (row for row in FORMATS if text.startswith(row.opens, at)):
        head = row.pattern.match(text, at + len(row.opens), partial=True)
        if head and head.partial:
            if not final:
                raise Cut
            unfinished |= not row.offered_only and (begun or bool(head[0].strip()))
        elif head:
            name = head.groupdict().get("name") or ""
            if row.offered_only and not names.knows(name):
                return None
            return _read_body(row, text, head.end(), name, final=final)
    if not unfinished and not begun:
        return None
    opener = OPENER.match(text, at)
    if unfinished:
        return [Call("", text[at:], fault=CUT_OFF)], len(text)
    # Among calls, an opener that leads to no call is a call gone wrong: the others must not go out without it.
    if opener and opener[0] not in ("call:", "<|channel|>", "<|start|>assistant"):
        if not final:
            raise Cut
        return [Call("", text[at:], fault=unreadable_fault(Unreadable("markup"), text[at:]))], len(text)
    return None


def _read_body(row: Format, text: str, start: int, name: str, *, final: bool) -> tuple[list[Call], int] | None:
    if row.read is None:
        return [], start
    reader = Reader(text, start)
    try:
        calls = row.read(reader, name)
        if _MORE_JSON.match(text, reader.at):
            reader.fail()
        return calls, reader.at
    except Unreadable as error:
        closer = text.find(row.closes, start) if row.closes else -1
        if not final and (isinstance(error, Cut) or closer < 0):
            raise Cut from error
        if row.offered_only and not isinstance(error, Cut):
            return None
        # The closer may stand inside a string, before the place where reading failed.
        later = text.find(row.closes, error.at) if closer >= 0 and not isinstance(error, Cut) else -1
        end = later if later >= 0 else len(text)
        body = text[start:end]
        named = _NAME_IN_JSON.search(body)
        fault = unreadable_fault(Unreadable(error.code, max(error.at - start, 0)), body)
        return [Call(name or (named[1] if named else ""), body, fault=fault)], end
