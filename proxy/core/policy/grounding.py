"""Whether a value stands, whole, in a text. `B-2` does not stand in `B-20`, nor 10 in `10.5`."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tool_registry.budget import tick

# Chinese, Japanese and Thai put no space around a word, and Korean none before a particle.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_JOINER = r"[-.@/:+]"
_RUNS_ON_BEFORE = re.compile(rf"{_LETTER}{_JOINER}?\Z|\d,\Z")
_RUNS_ON_AFTER = re.compile(rf"{_JOINER}?{_LETTER}|,\d")
_BEGINS_AS_WORD = re.compile(_LETTER)
# Digits with all that may join them, so that no part of 12,50 or 1 250 is found alone. One in a date or an id is none.
_FIGURE = re.compile(
    rf"(?<!{_LETTER})(?<!{_LETTER}[-./:])(?<![-.])"
    r"(-?(?:[0-9]{1,3}(?:[ \u00a0\u2009\u202f'’][0-9]{3}(?![0-9]))++|[0-9]++)(?:[.,][0-9]++)*+)"
    rf"([-/:][0-9]|[-.@]?{_LETTER})?"
)
_GROUP_SPACE = re.compile(r"[^-0-9.,]")
_WITH_POINT = re.compile(r"-?(?:[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:,[0-9]{3})++|[0-9]++)(?:\.[0-9]++)?")
_WITH_COMMA = re.compile(r"-?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})++|[0-9]++)(?:,[0-9]++)?")
_MAX_FIGURE = 80
_SCHEME = re.compile(r"\Ahttps?://(?=\w)")


def stands_in(value: str | int | Decimal, text: str) -> bool:
    if not isinstance(value, str):
        return Decimal(value) in _numbers_in(text)
    if not value.strip():
        return False
    if _has_whole(value, text):
        is_short_numeral = value.isascii() and value.isdigit() and len(value) <= 3
        return not is_short_numeral or Decimal(value) in _numbers_in(text)
    # People leave an address's scheme out, and a model adds it. One that they did write must stay.
    address = without_scheme(value)
    return address != value and f"://{address}" not in text and _has_whole(address, text)


def without_scheme(value: str) -> str:
    address = _SCHEME.sub("", value)
    return address if address == value else address.removesuffix("/")


def _numbers_in(text: str) -> Iterator[Decimal]:
    for figure, runs_on in _FIGURE.findall(text):
        tick()
        if runs_on:
            continue
        figure = _GROUP_SPACE.sub("", figure)
        if _WITH_POINT.fullmatch(figure):
            readings = [figure.replace(",", "")]
        elif _WITH_COMMA.fullmatch(figure):
            readings = [figure.replace(".", "").replace(",", ".")]
        else:
            readings = [part for part in figure.split(",") if _WITH_POINT.fullmatch(part)]  # a list, as in 1,2,3
        yield from (Decimal(reading) for reading in readings if len(reading) <= _MAX_FIGURE)


def _has_whole(wanted: str, text: str) -> bool:
    """Whether it occurs anywhere that the text around does not make it a part of something longer."""
    start = text.find(wanted)
    while start >= 0:
        tick()
        end = start + len(wanted)
        before, after = text[max(start - 2, 0) : start], text[end : end + 2]
        # A comma joins only digits.
        if not wanted[0].isdigit() and before.endswith(","):
            before = ""
        if not wanted[-1].isdigit() and after.startswith(","):
            after = ""

        starts_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[0])
        ends_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[-1])
        runs_on = (starts_word and _RUNS_ON_BEFORE.search(before)) or (ends_word and _RUNS_ON_AFTER.match(after))
        if not runs_on:
            return True
        start = text.find(wanted, start + 1)
    return False
