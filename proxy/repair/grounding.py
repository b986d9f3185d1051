"""Whether a value stands, whole, in a text. `B-2` does not stand in `B-20`, nor 10 in `10.5`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from propcache import cached_property

from tool_registry.budget import tick

# Chinese, Japanese and Thai put no space around a word, and Korean none before a particle.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_JOINER = r"[-.@/:+]"
_RUNS_ON_BEFORE = re.compile(rf"{_LETTER}{_JOINER}?\Z|\d,\Z")
_RUNS_ON_AFTER = re.compile(rf"{_JOINER}?{_LETTER}|,\d")
_BEGINS_AS_WORD = re.compile(_LETTER)
# A unit may follow, as in 5km. A number inside a date, a time or an id is no number.
_NUMBER = re.compile(
    rf"(?<!{_LETTER})(?<!{_LETTER}[-./:])(?<![-.])"
    r"-?(?:[0-9]{1,3}(?:,[0-9]{3})++(?![0-9])|[0-9]{1,40}+)(?:\.[0-9]{1,40}+)?+(?![-./:]?[0-9])"
)
# Nor, strictly, is one that begins an id, as in 12A and 12-A.
_NUMBER_ALONE = re.compile(rf"{_NUMBER.pattern}(?![-.@]?{_LETTER})")
_SEPARATORS = re.compile(r"[\s_-]++")


class Sources:
    """Texts that values may come from.

    `loosely` lets case, and spaces, hyphens and underscores, differ, and a unit follow a number.
    """

    def __init__(self, texts: Iterable[str], *, loosely: bool = False) -> None:
        self._texts = list(texts)
        self._loosely = loosely

    def hold(self, value: Any) -> bool:
        """Whether every text and number in the value stands in them. `true`, `null` and `""` stand nowhere."""
        return all(self.count(leaf) for leaf in leaves(value))

    def count(self, leaf: Any) -> int:
        """How often it stands there. For a text, 1 means once or more."""
        if isinstance(leaf, str):
            return int(self._holds_text(leaf))
        if isinstance(leaf, int | Decimal) and not isinstance(leaf, bool):
            return self.numbers[Decimal(leaf)]
        return 0

    @cached_property
    def numbers(self) -> Counter[Decimal]:
        found: Counter[Decimal] = Counter()
        pattern = _NUMBER if self._loosely else _NUMBER_ALONE
        for text in self._texts:
            tick()
            found.update(Decimal(number.replace(",", "")) for number in pattern.findall(text))
        return found

    @cached_property
    def _folded(self) -> list[str]:
        return [text.casefold() for text in self._texts]

    def _holds_text(self, wanted: str) -> bool:
        if not wanted.strip():
            return False
        if not self._loosely:
            return any(_stands_in(wanted, text) for text in self._texts)
        folded = wanted.casefold()
        spellings = {folded, *(_SEPARATORS.sub(separator, folded) for separator in " -_")}
        return any(_stands_in(spelling, text) for spelling in spellings for text in self._folded)


def leaves(value: Any) -> Iterator[Any]:
    """An empty list or object counts as a leaf."""
    if value and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def _stands_in(wanted: str, text: str) -> bool:
    start = text.find(wanted)
    while start >= 0:
        tick()
        if not _runs_on(wanted, text[max(start - 2, 0) : start], text[start + len(wanted) : start + len(wanted) + 2]):
            return True
        start = text.find(wanted, start + 1)
    return False


def _runs_on(wanted: str, before: str, after: str) -> bool:
    """Whether the text around makes it a part of something longer."""
    if not wanted[0].isdigit():
        before = before.removesuffix(",") + " " if before.endswith(",") else before
    if not wanted[-1].isdigit() and after.startswith(","):
        after = ""
    starts_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[0])
    ends_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[-1])
    return bool((starts_word and _RUNS_ON_BEFORE.search(before)) or (ends_word and _RUNS_ON_AFTER.match(after)))
