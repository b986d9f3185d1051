"""Finds JSON calls amid prose. With no markup they may as well be samples, so they are never taken for calls."""

import re
from typing import NamedTuple

from proxy.core.model.findings import MAX_CALLS
from proxy.core.model.names import Names
from proxy.core.model.reply import Call
from proxy.core.read.leaks.notation import Notation
from proxy.core.read.lenient import Reader, Unreadable

_OBJECT = re.compile(r"""\{\s*+["']""")
_EMPTY_FRAME = re.compile(r"```\w*+[\s,\[\]]*+```|<(\w++)>\s*+</\1>")


class Shown(NamedTuple):
    calls: list[Call]
    prose: str
    """The text without them."""
    marks: tuple[tuple[str, ...], ...] = ()


def shown_in(text: str, names: Names) -> Shown:
    text = text.rpartition("</think>")[2]  # A call in the reasoning is a draft.
    calls: list[Call] = []
    marks: list[tuple[str, ...]] = []
    prose: list[str] = []
    at = prose_from = 0
    while len(calls) <= MAX_CALLS and (opening := _OBJECT.search(text, at)):
        reader = Reader(text, opening.start(), past_comments=True)
        try:
            written = Notation(reader, names).item()
        except Unreadable:
            at = opening.end()
            continue
        calls += [call for call, _ in written]
        marks += [(source,) for _, source in written]
        prose.append(text[prose_from : opening.start()])
        at = prose_from = reader.at
    if not calls:
        return Shown([], text)
    return Shown(calls, _EMPTY_FRAME.sub("", "\n".join([*prose, text[prose_from:]])), tuple(marks))
