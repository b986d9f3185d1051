"""Finds the links and addresses in a text. What a mail or chat program might make a link of counts as one."""

import html
import re
import unicodedata
from collections.abc import Iterator

from tool_registry.budget import require_isolation, tick

_TOO_LONG_TO_SEARCH_HERE = 32 * 1024
_BETWEEN_WORDS = re.compile(r"[\s<>\"“”]+|\]\(")
_SCHEME = re.compile(r"(?<![a-z0-9])(?:[a-z][a-z0-9]*+://|(?:https?|mailto|javascript|tel|sms):(?=\S))", re.I | re.A)
# A run of what a host or an address is made of. It is one if a dot in it has a domain's ending, or it is numeric.
_NAME = re.compile(r"[\w.+%@-]+")
_DOMAIN = re.compile(r"\w\.[^\W\d_]{2}|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}")
# Only endings that are no top-level domain, unlike .zip, .md, .py and .sh.
_FILE = re.compile(
    r"[\w-]+\.(?:txt|pdf|csv|tsv|docx?|xlsx?|pptx?|od[tsp]|rtf|png|jpe?g|gif|svg|mp[34]|html?|xml|json|ya?ml|js|log)",
    re.I,
)
_PUNCTUATION = ".,;:!?)]}'’*_`。"


def links_in(text: str) -> Iterator[str]:
    """Each runs to the end of its word, since whatever follows a known link may carry data away."""
    if len(text) > _TOO_LONG_TO_SEARCH_HERE:
        require_isolation()
    text = html.unescape(text)
    if not text.isascii():
        # As a browser reads a host: with no invisible characters, and full-width ones as their plain twins.
        text = re.sub("[，；、（）]", " ", text)
        text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    for word in _BETWEEN_WORDS.split(text):
        tick()
        start = _start_of_link(word)
        if start is not None:
            yield word[start:].rstrip(_PUNCTUATION).removeprefix("mailto:")


def _start_of_link(word: str) -> int | None:
    scheme = _SCHEME.search(word)
    for name in _NAME.finditer(word, 0, scheme.start() if scheme else len(word)):
        if _DOMAIN.search(name[0]) and not _FILE.fullmatch(name[0].rstrip(".")):
            return name.end() - len(name[0].lstrip("._-"))
    return scheme.start() if scheme else None
