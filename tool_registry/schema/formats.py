"""The `format` values that are asserted. Others are annotations."""

import re
from collections.abc import Callable
from datetime import date

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.A)
_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?([Zz]|[+-]([01]\d|2[0-3]):?[0-5]\d)?", re.A)
_EMAIL = re.compile(r'(?:[^\s@"<>(),;:.]++(?:\.[^\s@"<>(),;:.]++)*+|"[^"]++")@(?:[\w-]++(?:\.[\w-]++)*+|\[[\w:.]++\])')
_URI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*+:[^\s<>"\\]*+')
# People don't escape the spaces in a path, and tools that take a URI take them.
_WITH_SPACES = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*+://[^\s<>"\\/]*+/(?: *+[^\s<>"\\]++)*+')
_FILE_PATH = re.compile(r'(?:(?:~|\.\.?|file:)?/|[A-Za-z]:[\\/])(?: *+[^\s<>"]++)*+')
_UUID = re.compile(r"[0-9a-f]{8}(-?)[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}", re.I | re.A)


def _is_date(text: str) -> bool:
    try:
        return bool(_DATE.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


def _is_date_time(text: str) -> bool:
    return _is_date(text[:10]) and text[10:11] in ("T", "t", " ") and bool(_TIME.fullmatch(text[11:]))


def _is_uri(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_URI, _WITH_SPACES, _FILE_PATH))


FORMATS: dict[str, Callable[[str], object]] = {
    "date": _is_date,
    "date-time": _is_date_time,
    "time": _TIME.fullmatch,
    "email": _EMAIL.fullmatch,
    "uri": _is_uri,
    "uuid": _UUID.fullmatch,
}

LAYOUTS = {
    "date": "YYYY-MM-DD",
    "date-time": "YYYY-MM-DDThh:mm:ss",
    "time": "hh:mm:ss",
    "email": "name@host",
    "uri": "scheme://host/path",
    "uuid": "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
}
