"""A schema's regular expressions, matched under a time limit."""

import sys
import threading

import regex
from cachetools import LRUCache, cached

from tool_registry.budget import OverBudget, seconds_left

MAX_LENGTH = 10_000
# The engine unrolls counted repeats when it compiles, and that cannot be interrupted.
MAX_UNROLLED = 50_000
_CACHED_BYTES = 8 * 2**20

_TOKEN = regex.compile(r"\\u\{\w+\}|\\[pP]\{[^}]*\}|\\.|\[\^\]|\[(?:\\.|[^\]\\])*+\]|\{(\d+)(?:,\d*)?\}|.", regex.S)
# Spellings that mean something else in JavaScript, whose dialect JSON Schema uses.
_TRANSLATIONS = {"$": r"\Z", "[^]": r"[\s\S]"}
_CODE_POINT = regex.compile(r"(?<!\\)\\u\{([0-9a-fA-F]{1,6})\}")


@cached(LRUCache(_CACHED_BYTES, getsizeof=sys.getsizeof), key=str, lock=threading.Lock())
def compile_pattern(source: str) -> regex.Pattern[str]:
    """Raises ValueError for a pattern that is malformed or too large."""
    if len(source) > MAX_LENGTH:
        raise ValueError("the pattern is too long")
    tokens = list(_TOKEN.finditer(source))
    if _unrolled_size(tokens) > MAX_UNROLLED:
        raise ValueError("the pattern repeats too much")
    translations = {} if "(?m" in source else _TRANSLATIONS
    text = "".join(translations.get(token[0], token[0]) for token in tokens)
    try:
        return regex.compile(_CODE_POINT.sub(lambda found: f"\\U{found[1]:0>8}", text), cache_pattern=False)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    finally:
        # Even with its cache off, the library keeps the text of each pattern for ever.
        regex.purge()


def matches(source: str, text: str) -> bool:
    try:
        return compile_pattern(source).search(text, timeout=seconds_left()) is not None
    except TimeoutError as error:
        raise OverBudget from error


def _unrolled_size(tokens: list[regex.Match[str]]) -> int:
    groups, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            groups[-1] += last * min(int(token[1][:9]), MAX_UNROLLED)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
