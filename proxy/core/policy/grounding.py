"""Whether a value stands, whole, in a text. `B-2` does not stand in `B-20`, nor 10 in `10.5`."""

import re
import string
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
_SCHEME = re.compile(r"\Ahttps?://(?=\w)", re.I)
_SCHEME_BEFORE = re.compile(r"[a-z]+://\Z")
_LINK = re.compile(r"(https?://)?([\w-]++(?:[.:][\w-]++)*+)([/?#]\S*+)?", re.I)
_ADDRESS = re.compile(r"[^\s@/:]++@[\w-]++(?:\.[\w-]++)++")
_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")
_SPACES = dict.fromkeys(map(ord, " \u00a0\u202f"))
_NEXT_GROUP = re.compile(r"[ \u00a0\u202f](?=[a-z]*[0-9])[a-z0-9]{1,4}\b")
# Not `lower`, for which the Kelvin sign is a k.
_SMALL_LETTERS = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def stands_in(value: str | int | Decimal, text: str) -> bool:
    """In any of its spellings, if it is an IBAN, a mail address or a link."""
    if not isinstance(value, str):
        return Decimal(value) in _numbers_in(text)
    if not value.strip():
        return False
    if iban := _as_iban(value):
        return _has_iban(iban.lower(), _small(text))
    if _ADDRESS.fullmatch(value):
        return _has_whole(_small(value), _small(text))
    if (link := _LINK.fullmatch(value)) and (link[1] or "." in link[2]) and _has_link(link, text):
        return True
    is_short_numeral = value.isascii() and value.isdigit() and len(value) <= 3
    return _has_whole(value, text) and (not is_short_numeral or Decimal(value) in _numbers_in(text))


def may_stand_in(value: str, text: str) -> bool:
    """A quick look at a text that has not been parsed, and in which YAML may have broken a line at any space."""
    if iban := _as_iban(value):
        return iban[:4].lower() in _small(text)
    start = re.split(r"[\s']", without_scheme(value), maxsplit=1)[0]
    return start in text or ("." in value and _small(start) in _small(text))


def plain_spelling(value: str) -> str:
    if _ADDRESS.fullmatch(value):
        return _small(value)
    if (link := _LINK.fullmatch(value)) and (link[1] or _small(value[:4]) == "www."):
        return _small(link[2]) + (link[3] or "").removesuffix("/")
    return _as_iban(value) or value


def without_scheme(value: str) -> str:
    address = _SCHEME.sub("", value)
    return address.removesuffix("/") if "." in address or address != value else address


def _small(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_SMALL_LETTERS)


def _as_iban(value: str) -> str | None:
    """In small letters it may be any token, in which case matters. Then its check digits have to be right."""
    compact = value.translate(_SPACES) if len(value) <= 80 else ""
    iban = compact.upper()
    if not compact.isascii() or not _IBAN.fullmatch(iban):
        return None
    is_sound = int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1
    return iban if is_sound or compact == iban else None


def _has_iban(iban: str, text: str) -> bool:
    for start in _starts_of(iban[:4], text):
        ends = range(start + len(iban), start + 2 * len(iban))
        end = next((end for end in ends if text[start:end].translate(_SPACES) == iban), None)
        if end is None or not _is_whole(text, start, end):
            continue
        # In groups of four, a further group makes it the start of a longer one.
        if not (ord(text[end - 5]) in _SPACES and _NEXT_GROUP.match(text, end)):
            return True
    return False


def _has_link(link: re.Match[str], text: str) -> bool:
    """People leave the scheme out, and a model adds it. One that they did write may be dropped, and not changed."""
    scheme, host, rest = _small(link[1] or ""), _small(link[2]), (link[3] or "").removesuffix("/")
    small = _small(text)
    for start in _starts_of(host, small):
        written = _SCHEME_BEFORE.search(small[max(start - 8, 0) : start])
        # With no such sign it may be a file's name, in which case matters.
        is_link = scheme or written or host.startswith("www.")
        if not is_link or (scheme and written and not written[0].endswith(scheme)):
            continue
        if text.startswith(rest, start + len(host)) and _is_whole(text, start, start + len(host) + len(rest)):
            return True
    return False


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
    return any(_is_whole(text, start, start + len(wanted)) for start in _starts_of(wanted, text))


def _starts_of(wanted: str, text: str) -> Iterator[int]:
    start = text.find(wanted)
    while start >= 0:
        tick()
        yield start
        start = text.find(wanted, start + 1)


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether the text around does not make that stretch a part of something longer."""
    wanted, before, after = text[start:end], text[max(start - 2, 0) : start], text[end : end + 2]
    # A comma joins only digits.
    if not wanted[0].isdigit() and before.endswith(","):
        before = ""
    if not wanted[-1].isdigit() and after.startswith(","):
        after = ""

    starts_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[0])
    ends_word = wanted.isascii() or _BEGINS_AS_WORD.match(wanted[-1])
    return not ((starts_word and _RUNS_ON_BEFORE.search(before)) or (ends_word and _RUNS_ON_AFTER.match(after)))
