"""Finds strings that are valid JSON, and yet not what the model meant to write. They are asked about, never edited."""

import re
from collections.abc import Iterator
from typing import Any

from proxy.core.model.excerpts import shown
from proxy.core.model.findings import Fault
from tool_registry.values import Path, members_of

# LaTeX commands that begin as JSON's escapes of a tab or a line break do. The short ones are also words, or their ends.
_COMMANDS = (
    *("times", "theta", "tilde", "textbf", "textit", "textrm", "texttt", "therefore", "triangle"),
    *("nabla", "notin", "rightarrow", "rangle", "rceil", "rfloor"),
)
_SHORT_COMMANDS = ("text", "tan", "tanh", "tau", "to", "top", "ne", "neg", "neq", "not", "nu", "rho", "right", "rm")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}


def _as_json_reads(commands: tuple[str, ...]) -> str:
    return "(?:" + "|".join(_CONTROLS[command[0]] + command[1:] for command in commands) + ")(?![a-zA-Z])"


_LOST_BACKSLASH = re.compile(
    # No text has a backspace or a form feed in front of a word: that was `\beta`, `\frac` or a pattern's `\b`.
    rf"\x08\w|\f[a-z]|{_as_json_reads(_COMMANDS)}|\t(?:ext|frac)\{{|\right[)\]|]"
    # The short ones count only between spaces, or in a formula.
    rf"|\S {_as_json_reads(_SHORT_COMMANDS)} "
    rf"|\$[^$\t\n\r]{{0,80}}+{_as_json_reads(_SHORT_COMMANDS)}(?:[^$\n]{{0,80}}+(?<!\s))\$(?![\w{{(])"
)
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_GEMMA_DELIMITER = re.compile(r'\A<\|"\|>|<\|"\|>\Z|\A<escape>[^<]*+<escape>\Z')
SIGNS = {"lost-backslash": _LOST_BACKSLASH, "half-character": _HALF_A_PAIR, "delimiter": _GEMMA_DELIMITER}
# Most arguments have none of these, and need no closer look.
_IN_SOURCE = re.compile(r"\\[bfnrt]|\\u[dD]|<\||<escape>|\\u003[cC]")
# A model that means such a character is told to write it so.
_SPELT_OUT = re.compile(r"\\u000[89acdACD]")


def garbled_strings(source: str, value: Any) -> list[Fault]:
    """`value` is what was read from `source`."""
    if not _IN_SOURCE.search(source):
        return []
    faults = list(_faults_in(value, ()))
    if faults and _SPELT_OUT.search(source):
        return [fault for fault in faults if fault.code != "lost-backslash"]
    return faults


def _faults_in(value: Any, path: Path) -> Iterator[Fault]:
    if isinstance(value, str):
        for code, sign in SIGNS.items():
            if sign.search(value):
                yield Fault("syntax", code, path, sent=shown(value))
    for step, member in members_of(value):
        yield from _faults_in(member, (*path, step))
