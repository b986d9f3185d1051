"""Tells a comment that only remarks on a field from one that may be part of a string, or stand for values."""

import re
from typing import Literal

Enclosure = Literal["list", "object"]

COMMENT = re.compile(r"(?://|#)[^\n\r]*+|/\*.*?\*/", re.S)

_LOOK_BACK = 200
# `10 // 2` may be a division, and `#general` a value that lacks its quotes.
_DIVISION = re.compile(r"//\s*[\d(]")
_HASHTAG = re.compile(r"#[^\s#]")
_AFTER_EMPTY = re.compile(r"(?:\{\s*\}|\[\s*\])[\s,]*\Z")
_BEFORE_FIELD = re.compile(r"""[ \t]*+(?:[\w$"'<]|\Z)""")
# Where a comment stands decides in any language. These signs only add doubt, and their absence proves nothing.
_SIGNS_OF_MORE = re.compile(
    r"\.\.\.|…|\b(?:etc|rest|remaining|others?|more|same|unchanged|omitted|existing|previous)\b"
    r"|\b(?:as before|as above|so on)\b|其[余他它]|省略|同上|不变|等等",
    re.I,
)


def may_end_a_string(comment: re.Match[str], quote: str) -> bool:
    """Whether the string before the comment may really end inside it, as `"<a href="#top">"` does."""
    text, start = comment.string, comment.start()
    if text.endswith(quote, 0, start) and not comment[0].startswith("/*"):
        return True
    closing = re.compile(rf"{quote}[ \t]*+[,:}}\])#/\r\n]")
    return closing.search(text, start, comment.end() + 1) is not None


def may_stand_for_values(comment: re.Match[str], enclosure: Enclosure | None) -> bool:
    """In a list, any comment may stand for items. `enclosure` is None for a comment outside the value."""
    before = _before(comment)
    if enclosure == "list" or _AFTER_EMPTY.search(before):
        return True
    if _SIGNS_OF_MORE.search(comment[0]) or _HASHTAG.match(comment[0]):
        return True
    return enclosure == "object" and not _is_beside_a_field(comment, before)


def may_be_division(comment: re.Match[str]) -> bool:
    return _before(comment).rstrip()[-1:].isdigit() and _DIVISION.match(comment[0]) is not None


def _before(comment: re.Match[str]) -> str:
    return comment.string[max(comment.start() - _LOOK_BACK, 0) : comment.start()]


def _is_beside_a_field(comment: re.Match[str], before: str) -> bool:
    line = re.split(r"[\r\n]", before)[-1].strip()
    if line and not line.endswith(("{", "(", "*/")):
        return True
    return comment[0].startswith("/*") and _BEFORE_FIELD.match(comment.string, comment.end()) is not None
