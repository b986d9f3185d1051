"""A schema's regular expressions: read as ECMA-262, matched under a time limit."""

import sys
import threading
from functools import partial
from typing import NamedTuple

import regex
from cachetools import LRUCache, cached

from tool_registry.budget import OverBudget, seconds_left

MAX_LENGTH = 10_000
# The engine unrolls counted repeats when it compiles, and that cannot be interrupted.
MAX_UNROLLED = 50_000
_CACHED_BYTES = 8 * 2**20

_ESCAPE = r"\\[upPN]\{[^}]*\}|\\c[A-Za-z]|\\k<\w+>|\\[1-9][0-9]*|\\."
_TOKEN = regex.compile(rf"{_ESCAPE}|\[(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\{{([0-9]+)(?:,[0-9]*)?\}}|.", regex.S)
_IN_CLASS = regex.compile(rf"(-?)\\([dwsDWS])(-?)|{_ESCAPE}", regex.S)
_INLINE_FLAGS = regex.compile(r"\(\?([a-zA-Z]+)[:)]")

_SETS = {
    "d": "0-9",
    "D": r"\x00-/:-\U0010ffff",
    "w": "0-9A-Z_a-z",
    "W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    "s": r"\t-\r\x20\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
    "S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    r"\u3001-\ufefe\uff00-\U0010ffff",
}
_SETS_OF_ANY_SCRIPT = _SETS | {"w": r"\w", "W": r"\W"}
_OF_WORDS = (r"\w", r"\W", r"\b", r"\B")
# What the engine would read otherwise. Its own additions, such as `(?i)` and `\A`, keep their meaning.
_TRANSLATIONS = {
    **{f"\\{letter}": f"[{members}]" for letter, members in _SETS.items()},
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    "[^]": r"[\s\S]",
    "[]": "(?!)",
    "{": r"\{",
}
_REDEFINED_BY_FLAG = {"m": "$", "s": "."}

_ESCAPED_PAIR = regex.compile(r"\\\\|\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_ESCAPED_SURROGATE = regex.compile(r"\\u[dD][89a-fA-F]")
_ASTRAL = regex.compile("[\U00010000-\U0010ffff]")


class Compiled(NamedTuple):
    engine: regex.Pattern[str]
    reads_halves: bool
    """The pattern names the halves of surrogate pairs, so it was written for UTF-16 units."""


class AnyScript(str):
    """A pattern that also matches if `\\w` and `\\b` know the letters of every script, as Pydantic's do."""

    __slots__ = ()


@cached(LRUCache(_CACHED_BYTES, getsizeof=lambda each: sys.getsizeof(each.engine)), lock=threading.Lock())
def compile_pattern(source: str, any_script: bool = False) -> Compiled:
    """Raises ValueError for a pattern that is malformed or too large."""
    if len(source) > MAX_LENGTH:
        raise ValueError("the pattern is too long")
    joined = _ESCAPED_PAIR.sub(_joined_pair, source)
    reads_halves = _ESCAPED_SURROGATE.search(joined) is not None
    tokens = list(_TOKEN.finditer(_in_halves(source) if reads_halves else joined))
    if _unrolled_size(tokens) > MAX_UNROLLED:
        raise ValueError("the pattern repeats too much")
    flags = "".join(_INLINE_FLAGS.findall(source))
    kept = [sign for flag, sign in _REDEFINED_BY_FLAG.items() if flag in flags]
    if any_script:
        kept += _OF_WORDS
    sets = _SETS_OF_ANY_SCRIPT if any_script else _SETS
    text = "".join(token[0] if token[0] in kept else _translated(token[0], sets) for token in tokens)
    try:
        return Compiled(regex.compile(text, cache_pattern=False), reads_halves)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    finally:
        # Even with its cache off, the library keeps the text of each pattern for ever.
        regex.purge()


def matches(source: str, text: str) -> bool:
    if _search(compile_pattern(source), text):
        return True
    return isinstance(source, AnyScript) and not text.isascii() and _search(compile_pattern(source, True), text)


def _search(pattern: Compiled, text: str) -> bool:
    if pattern.reads_halves:
        text = _in_halves(text)
    try:
        return pattern.engine.search(text, timeout=seconds_left()) is not None
    except TimeoutError as error:
        raise OverBudget from error


def may_differ_in_python(source: str, text: str) -> bool:
    """Whether a match may depend on the dialect in which the pattern is read."""
    return not (text.isascii() and text.isprintable()) or any(
        token[0] in ("{", "[]") for token in _TOKEN.finditer(source)
    )


def _translated(token: str, sets: dict[str, str]) -> str:
    if token in _TRANSLATIONS:
        return _TRANSLATIONS[token]
    if token.startswith("["):
        return _IN_CLASS.sub(partial(_class_member, sets), token)
    # A reference to a group that took no part matches the empty string.
    if reference := regex.fullmatch(r"\\(?|([1-9])|k<(\w+)>)", token):
        return f"(?({reference[1]})\\g<{reference[1]}>)"
    return _character(token)


def _class_member(sets: dict[str, str], member: regex.Match[str]) -> str:
    before, letter, after = member.groups()
    if letter is None:
        return _character(member[0])
    # Beside a set, as in `[\w-.]`, a hyphen is no range.
    return regex.escape(before) + sets[letter] + regex.escape(after)


def _character(token: str) -> str:
    if code_point := regex.fullmatch(r"\\u\{([0-9a-fA-F]{1,6})\}", token):
        return f"\\U{code_point[1]:0>8}"
    if control := regex.fullmatch(r"\\c([A-Za-z])", token):
        return f"\\x{ord(control[1]) % 32:02x}"
    return token


def _joined_pair(pair: regex.Match[str]) -> str:
    if pair[1] is None:
        return pair[0]
    return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")


def _in_halves(text: str) -> str:
    return _ASTRAL.sub(_halves, text)


def _halves(character: regex.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _unrolled_size(tokens: list[regex.Match[str]]) -> int:
    groups, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            groups[-1] += last * min(int(token[1][:9]), MAX_UNROLLED)
        else:
            closes_group = token[0] == ")" and len(groups) > 1
            last = groups.pop() if closes_group else 1
            groups[-1] += last
    return sum(groups)
