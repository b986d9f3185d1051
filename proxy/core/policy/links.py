"""Finds the links and addresses in a text. What a mail or chat program might make a link of counts as one.

The text is read as it stands, as HTML and as Markdown. Each reading only adds links, so none can hide one.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from html.parser import HTMLParser
from urllib.parse import unquote

from tool_registry.budget import require_isolation, tick

_TOO_LONG_TO_SEARCH_HERE = 32 * 1024
_TOO_LONG_TO_PARSE_HERE = 1024
_MARKUP = re.compile(r"[<\[&\\]")
# Python would read the start of `&timestamp=` as a sign, where a browser does not.
_BARE_AMPERSAND = re.compile(r"&(?!#|\w+;)")
_WORDS_FOR_PEOPLE = ("alt", "title")
_DROPPED_BY_BROWSERS = dict.fromkeys(range(32))
_NO_SCHEME = re.compile(r"[/\\]{2}")

_SCHEME = (
    r"(?<![a-z0-9])(?:[a-z][a-z0-9]*+://|(?:https?|ftp|wss?|file|mailto|javascript|tel|sms):(?=\S)|//(?=\w++[/?]))"
)
# A run of what a host or an address is made of. It is one if a dot in it has a domain's ending, or it is numeric.
_SCHEME_OR_NAME = re.compile(rf"(?P<scheme>{_SCHEME})|(?:(?!{_SCHEME})[\w.+%@-])++", re.I)
_DOMAIN = re.compile(r"[\w-]\.[^\W\d_]{2}|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}|www\.", re.I)
# Only endings that are no top-level domain, unlike .zip, .md, .py and .sh.
_FILE = re.compile(
    r"(?:[\w-]++\.)++(?:txt|pdf|csv|tsv|docx?|xlsx?|pptx?|od[tsp]|rtf|png|jpe?g|gif|svg|mp[34]|html?|xml|json|ya?ml|js|log)",
    re.I,
)
_OF_A_MAILBOX = f"{string.ascii_letters}{string.digits}!#$%&'+-./=?^_"
_LONGEST_MAILBOX = 64
_REST_OF_ADDRESS = re.compile(r"[\w.@/-]*+")
_REST_OF_WORD = re.compile(r"[^\s<]*+")
_REST_AFTER = {
    opening: re.compile(rf"[^\s<{closing}]*+")
    for opening, closing in {"(": ")", "[": r"\]", "<": ">|", '"': '"', "'": "'"}.items()
}
# All of a link so far would then be only a user's name at another host.
_UP_TO_AN_AT = re.compile(r"[^\s</@]*+@[^\s<]*+")
_IDEOGRAPHIC_DOT = re.compile(r"(?<=[a-z0-9])。(?=[a-z0-9])", re.I)
_PUNCTUATION = ".,;:!?)]}>\"'*_`~…“”‘’»«。，；：！？、）」』"
# It stands for a sign that may be part of a host though it is no letter: a mark, an emoji, or one that is invisible.
_ANY_SIGN = "\u01c2"


def links_in(text: str) -> Iterator[str]:
    has_markup = _MARKUP.search(text)
    if len(text) > (_TOO_LONG_TO_PARSE_HERE if has_markup else _TOO_LONG_TO_SEARCH_HERE):
        require_isolation()
    for link in _in_plain_text(text):
        yield link.replace("&amp;", "&")
    if not has_markup:
        return

    for source in (text, _markdown_renderer()(text)):
        page = _Page()
        try:
            page.feed(_BARE_AMPERSAND.sub("&amp;", source))
            page.close()
        except (AssertionError, ValueError):
            yield text  # what can't be read may hold anything
        for words in page.words:
            yield from _in_plain_text(words)
        for value in page.values:
            # Markup says where its link ends, so spaces and punctuation are a part of it.
            target = value.translate(_DROPPED_BY_BROWSERS).strip()
            if _NO_SCHEME.search(target) or any(_in_plain_text(target)):
                yield target.removeprefix("mailto:")


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self.values: list[str] = []

    def handle_data(self, data: str) -> None:
        self.words.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            (self.words if name in _WORDS_FOR_PEOPLE else self.values).append(value or "")


@cache
def _markdown_renderer() -> Callable[[str], str]:
    from markdown_it import MarkdownIt

    class Faithful(MarkdownIt):
        """It refuses no link, and respells none."""

        def validateLink(self, url: str) -> bool:
            return True

        def normalizeLink(self, url: str) -> str:
            return url

    # These would only cut in two, or lengthen, a link that the plain reading has found.
    return Faithful().disable(["emphasis", "autolink"]).render


def _in_plain_text(text: str) -> Iterator[str]:
    """Whatever follows a known link may carry data away. So it runs to the next space, or to what encloses it."""
    seen = text if text.isascii() else _IDEOGRAPHIC_DOT.sub(".", "".join(map(_as_in_a_host, text)))
    end = 0
    while found := _SCHEME_OR_NAME.search(seen, end):
        tick()
        name, end = found[0], found.end()
        if not found["scheme"] and (not _DOMAIN.search(unquote(name)) or _FILE.fullmatch(name.rstrip("."))):
            continue
        start = end - len(name.lstrip(f".{_ANY_SIGN}"))
        if "@" in name:
            # More signs may be a part of a mailbox's name than of a host's.
            before = text[max(start - _LONGEST_MAILBOX, 0) : start]
            start -= len(before) - len(before.rstrip(_OF_A_MAILBOX))
            end = _past(_REST_OF_ADDRESS, text, end)
        else:
            end = _past(_REST_AFTER.get(text[start - 1 : start], _REST_OF_WORD), text, end)
            end = _past(_UP_TO_AN_AT, text, end)
        # A quote or an underscore on both sides is no part of it.
        marks = "".join(mark for mark in "'_" if mark in text[end - 1 : end + 1])
        yield text[start:end].rstrip(_PUNCTUATION).lstrip(marks).removeprefix("mailto:")


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


@lru_cache(maxsize=4096)
def _as_in_a_host(character: str) -> str:
    """One character for one, so that positions stay as they are."""
    if not character.isascii() and unicodedata.category(character) in ("Cf", "Mn", "Mc", "Me", "So"):
        return _ANY_SIGN
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) == 1 else character
