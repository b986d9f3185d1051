"""CEL's timestamps and durations."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_SECONDS_IN = {"h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_SPAN = re.compile(rf"([0-9]++\.?[0-9]*+|\.[0-9]++)({'|'.join(_SECONDS_IN)})")
_DURATION = re.compile(rf"[-+]?(?:(?:{_SPAN.pattern}){{1,16}}|0)")
_OFFSET = re.compile(r"[-+]?[0-9]{2}:[0-9]{2}")

_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
_UNITS = {
    "getHours": timedelta(hours=1),
    "getMinutes": timedelta(minutes=1),
    "getSeconds": timedelta(seconds=1),
    "getMilliseconds": timedelta(milliseconds=1),
}


def timestamp(zone: tzinfo, value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    if type(value) is int:
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=value)
    moment = datetime.fromisoformat(str.upper(value))
    if moment.tzinfo:
        return moment
    # Within one named zone Python subtracts by the wall clock, and so loses the hour that summer time adds.
    return moment.replace(tzinfo=timezone(zone.utcoffset(moment) or timedelta()))


def duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not _DURATION.fullmatch(value):
        raise ValueError
    length = timedelta(seconds=sum(float(count) * _SECONDS_IN[unit] for count, unit in _SPAN.findall(value)))
    return -length if value.startswith("-") else length


def timestamp_text(moment: datetime) -> str:
    if moment.microsecond and not moment.microsecond % 1000:
        return moment.isoformat(timespec="milliseconds")
    return moment.isoformat()


def duration_text(length: timedelta) -> str:
    """As in `1h30m0s`."""
    if length < timedelta():
        return "-" + duration_text(-length)
    if timedelta() < length < timedelta(seconds=1):
        return f"{length.microseconds / 1000:g}ms"
    minutes, rest = divmod(length, timedelta(minutes=1))
    seconds = f"{rest.total_seconds():.8g}s"
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60}m{seconds}"
    return f"{minutes}m{seconds}" if minutes else seconds


def _part(name: str, policy_zone: tzinfo, value: Any, *zone: str) -> int:
    """Never at a timestamp's own offset, which the model chooses."""
    if isinstance(value, timedelta) and name in _UNITS and not zone:
        return int(value / _UNITS[name])
    if not isinstance(value, datetime):
        raise TypeError
    return _PARTS[name](value.astimezone(zone_named(*zone) if zone else policy_zone))


def zone_named(name: str) -> tzinfo | None:
    if _OFFSET.fullmatch(name):
        signed = name if name[0] in "+-" else f"+{name}"
        return datetime.strptime(signed, "%z").tzinfo
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError from None


GETTERS = {name: partial(_part, name) for name in _PARTS}
