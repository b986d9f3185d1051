"""Whether a call's markup also stands in another text, however that text spaced or escaped it."""

import re
from collections.abc import Iterable

from tool_registry.budget import tick

# JSON inside JSON doubles its backslashes, so any number of them is one.
_BACKSLASHES = re.compile(r"\\\\++")
_CODE_POINTS = re.compile(r"(?:\\u[0-9a-fA-F]{4})++")
# What a quotation or a file viewer puts before each line.
_MARGIN = re.compile(r"\n(?:[\s>]|\d++(?:[\t→|]|: ))*+")
_ESCAPES = {"\\n": "\n", "\\r": "", "\\t": "\t", "&lt;": "<", "&gt;": ">", "&quot;": "", "&#39;": "", "&amp;": "&"}
_IGNORED = "\\\"'"


def any_is_copied(calls: Iterable[tuple[str, ...]], texts: Iterable[str]) -> bool:
    """Each call is given as its marks. It is copied if one text holds them all."""
    wanted = {tuple(map(_plain, marks)) for marks in calls}
    for text in texts:
        plain = _plain(text)
        for marks in wanted:
            tick()
            if all(mark in plain for mark in marks):
                return True
    return False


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
