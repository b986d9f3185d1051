"""Finds the links and addresses in a text. What a mail or chat program might make a link of counts as one.

Each is given as it is written, up to the end of its word: whatever follows a known link may carry data away, or make
another host of it.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from tool_registry.budget import require_isolation, tick

_TOO_LONG_TO_SEARCH_HERE = 32 * 1024
# Markup says where its link ends: Markdown's, HTML's and Slack's.
_TARGET = re.compile(
    r"""\]\(([^()\s]++)\)|(?<=\s)(?:href|src|action)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')|<(\w++:[^\s<>|]++)\|""", re.I
)
_BETWEEN_WORDS = re.compile(r"[\s<，；：、（）]+")
_SCHEME = re.compile(
    r"(?<![a-z0-9])(?:[a-z][a-z0-9]*+://|(?:https?|mailto|javascript|tel|sms):(?=\S)|(?<![:/])//(?=[^\s/]))",
    re.I | re.A,
)
# A run of what a host or an address is made of. It is one if a dot in it has a domain's ending, or it is numeric.
_NAME = re.compile(r"[\w.+%@-]+")
_DOMAIN = re.compile(r"\w\.[^\W\d_]{2}|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}")
# Only endings that are no top-level domain, unlike .zip, .md, .py and .sh.
_FILE_ENDING = re.compile(
    r"\.(?:txt|pdf|csv|tsv|docx?|xlsx?|pptx?|od[tsp]|rtf|png|jpe?g|gif|svg|mp[34]|html?|xml|json|ya?ml|js|log)\Z", re.I
)
_ENTITY = re.compile(r"&#?\w{1,32};?")
_IDEOGRAPHIC_DOT = re.compile(r"(?<=[a-z0-9])。(?=[a-z0-9])", re.I)
_BEFORE_A_MAILBOX = '([">:,;“‘'
_EMPHASIS = "'*_`"
_PUNCTUATION = '.,;:!?)]}>"”’。' + _EMPHASIS


def links_in(text: str) -> Iterator[str]:
    if len(text) > _TOO_LONG_TO_SEARCH_HERE:
        require_isolation()
    found = [target for groups in _TARGET.findall(text) if (target := "".join(groups)) and target[0] != "#"]
    for word in _BETWEEN_WORDS.split(_TARGET.sub(" ", text)):
        tick()
        start = _start_of_link(word)
        # What stands before the link may hide another, or a part of this one.
        before = word if start is None else word[:start]
        if _as_read(before) != before and _start_of_link(_as_read(word)) is not None:
            start = 0
        if start is not None:
            found.append(word[start:].rstrip(_PUNCTUATION))
    return (link.removeprefix("mailto:").replace("&amp;", "&") for link in found)


def _start_of_link(word: str) -> int | None:
    scheme = _SCHEME.search(word)
    for name in _NAME.finditer(word, 0, scheme.start() if scheme else len(word)):
        if not _DOMAIN.search(name[0]) or _FILE_ENDING.search(name[0].rstrip(".")):
            continue
        if "@" not in name[0]:
            return name.end() - len(name[0].lstrip("._"))
        # Almost any sign may be a part of a mailbox's name.
        start = max(word.rfind(sign, 0, name.start()) for sign in _BEFORE_A_MAILBOX) + 1
        closing = word[len(word.rstrip(_PUNCTUATION)) :]
        return len(word) - len(word[start:].lstrip("".join(sign for sign in _EMPHASIS if sign in closing)))
    return scheme.start() if scheme else None


def _as_read(word: str) -> str:
    """As a renderer and then a browser would: with no escapes or invisible marks, and with plain dots."""
    word = unquote(_ENTITY.sub(lambda entity: html.unescape(entity[0]), word)).replace("\\", "")
    if word.isascii():
        return word
    word = unicodedata.normalize("NFKC", word)
    return _IDEOGRAPHIC_DOT.sub(".", "".join(c for c in word if unicodedata.category(c) not in ("Cf", "Mn")))
