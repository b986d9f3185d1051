"""Whether a call that is written as text also stands in the conversation: as text, or as a call that has run."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

from proxy.core.model.history import PastCall
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.budget import tick
from tool_registry.values import identity

# JSON inside JSON doubles its backslashes, so any number of them is one.
_BACKSLASHES = re.compile(r"\\\\++")
_CODE_POINTS = re.compile(r"(?:\\u[0-9a-fA-F]{4})++")
# What a quotation or a file viewer puts before each line.
_MARGIN = re.compile(r"\n(?:[\s>]|\d++(?:[\t→|]|: ))*+")
_ESCAPES = {"\\n": "\n", "\\r": "", "\\t": "\t", "&lt;": "<", "&gt;": ">", "&quot;": "", "&#39;": "", "&amp;": "&"}
_IGNORED = "\\\"'"


def count_copied(calls: Iterable[tuple[str, ...]], texts: Iterable[str]) -> int:
    """Each call is given as its marks. It is copied if one text holds them all, however spaced or escaped."""
    wanted = Counter(tuple(map(_plain, marks)) for marks in calls)
    copied = 0
    for text in texts:
        plain = _plain(text)
        for marks in list(wanted):
            for mark in marks:
                tick()
                if mark not in plain:
                    break
            else:
                copied += wanted.pop(marks)
    return copied


def already_run(calls: list[tuple[str, str]], past: Iterable[PastCall]) -> tuple[str, ...]:
    """The names of those calls, each a name and arguments, that have a result."""
    names = {name for name, _ in calls}
    have_run = {meaning(call.name, call.arguments) for call in past if call.name in names and call.result is not None}
    return tuple(dict.fromkeys(name for name, arguments in calls if meaning(name, arguments) in have_run))


def meaning(name: str, arguments: str) -> Hashable:
    """Two calls share it if they differ at most in their spacing and the order of their keys."""
    tick()
    try:
        return name, identity(read_json(arguments)[0])
    except Unreadable:
        return name, arguments


def _plain(text: str) -> str:
    text = _BACKSLASHES.sub(r"\\", text)
    text = _CODE_POINTS.sub(_characters, text)
    for escape, character in _ESCAPES.items():
        text = text.replace(escape, character)
    text = _MARGIN.sub("", text)
    for character in _IGNORED:
        text = text.replace(character, "")
    return "".join(text.split())


def _characters(escapes: re.Match[str]) -> str:
    tick()
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
