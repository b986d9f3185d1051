"""CEL's operators and functions, over one kind of number. Each raises TypeError or ValueError for a wrong operand."""

import enum
import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import re2  # type: ignore[import-untyped]

from tool_registry.budget import OverBudget, require_isolation, seconds_left, tick
from tool_registry.cel import times
from tool_registry.cel.errors import FailedOnThisData, wrong_operands

INTEGERS = range(-(2**63), 2**63)
_LONG = 20_000
_MAX_JOINED = 2**24


class Type(enum.Enum):
    INT = "int"
    UINT = "uint"
    DOUBLE = "double"
    STRING = "string"
    BOOL = "bool"
    BYTES = "bytes"
    LIST = "list"
    MAP = "map"
    NULL = "null_type"
    TYPE = "type"
    TIMESTAMP = "timestamp"
    DURATION = "duration"


_TYPES: dict[type, Type] = {
    bool: Type.BOOL,
    int: Type.INT,
    float: Type.DOUBLE,
    str: Type.STRING,
    bytes: Type.BYTES,
    list: Type.LIST,
    dict: Type.MAP,
    type(None): Type.NULL,
    Type: Type.TYPE,
    datetime: Type.TIMESTAMP,
    timedelta: Type.DURATION,
}


def truth(value: Any) -> bool:
    if value is True or value is False:
        return value
    raise wrong_operands("a condition is neither true nor false", value)


def is_whole(value: Any) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _are_numbers(left: Any, right: Any) -> bool:
    # To Python, true is the number 1.
    return type(left) in (int, float) and type(right) in (int, float)


def _type(value: Any) -> Type:
    return next(name for kind, name in _TYPES.items() if isinstance(value, kind))


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, str):
        return bool(left == right)
    if isinstance(left, list) and isinstance(right, list):
        tick()
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        tick()
        return left.keys() == right.keys() and all(_equal(item, right[key]) for key, item in left.items())
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _ordered(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    are_alike = type(left) is type(right) and not isinstance(left, list)
    if not (are_alike or _are_numbers(left, right)):
        raise TypeError
    return compare(left, right)


def _is_in(value: Any, holder: Any) -> bool:
    if not isinstance(holder, list | dict):
        raise TypeError
    if isinstance(value, str):
        return value in holder
    for item in holder:
        tick()
        if _equal(value, item):
            return True
    return False


def _in_range(number: int | float) -> int | float:
    # Every comparison with NaN is false, so its negation would hold.
    if not math.isfinite(number):
        raise ValueError
    if type(number) is int and number not in INTEGERS:
        return float(number)
    return number


def _add(left: Any, right: Any) -> Any:
    if _are_numbers(left, right):
        return _in_range(left + right)
    if isinstance(left, timedelta) or isinstance(right, timedelta):
        return left + right
    # A chain of `map`s can double a length faster than the budget is looked at.
    length = len(left) + len(right)
    if length > _MAX_JOINED:
        raise OverBudget
    if length > _LONG:
        seconds_left()
    return left + right


def _subtract(left: Any, right: Any) -> Any:
    if _are_numbers(left, right):
        return _in_range(left - right)
    if not isinstance(left, datetime | timedelta):
        raise TypeError
    return left - right


def _negative(value: Any) -> Any:
    if isinstance(value, bool):
        raise TypeError
    return -value


def _multiply(left: Any, right: Any) -> Any:
    if not _are_numbers(left, right):
        raise TypeError
    return _in_range(left * right)


def _divide(left: Any, right: Any) -> Any:
    if not _are_numbers(left, right):
        raise TypeError
    if right == 0:
        raise FailedOnThisData("it divides by zero")
    return _in_range(left / right)


def _remainder(left: Any, right: Any) -> int:
    if not (is_whole(left) and is_whole(right)):
        raise TypeError
    rest = abs(int(left)) % abs(int(right))
    return -rest if left < 0 else rest


def _int(value: Any) -> int:
    if isinstance(value, datetime):
        return math.floor(value.timestamp())
    is_digits = isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]+", value)
    if not (is_digits or type(value) in (int, float)):
        raise TypeError
    return int(value)


def _within(bounds: range, value: Any) -> int:
    number = _int(value)
    if number not in bounds:
        raise ValueError
    return number


def _double(value: Any) -> float:
    # Python would also take spaces, underscores and the digits of other scripts.
    is_plain_text = isinstance(value, str) and re.fullmatch(r"[-+.0-9A-Za-z]+", value)
    if not (is_plain_text or type(value) in (int, float)):
        raise TypeError
    return _in_range(float(value))


def _bool(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    spelling = str.lower(value)
    if spelling not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError
    return spelling in ("true", "t", "1")


def _bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else str.encode(value)


_SPELLINGS: dict[type, Callable[[Any], str]] = {
    str: str,
    int: str,
    bool: lambda value: str(value).lower(),
    float: lambda value: format(Decimal(repr(value)), "f").removesuffix(".0"),
    bytes: lambda value: value.decode(errors="replace"),
    datetime: times.timestamp_text,
    timedelta: times.duration_text,
}


def _string(value: Any) -> str:
    if type(value) not in _SPELLINGS:
        raise TypeError
    return _SPELLINGS[type(value)](value)


def _on_strings(test: Callable[[str, str], bool], text: Any, other: Any) -> bool:
    if not (isinstance(text, str) and isinstance(other, str)):
        raise TypeError
    return test(text, other)


def _matches(text: str, pattern: str) -> bool:
    # Matching takes linear time, but can't be interrupted.
    if len(text) > _LONG:
        require_isolation()
    seconds_left()
    return compiled_pattern(pattern).search(text) is not None


@lru_cache(maxsize=64)
def compiled_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None


def _items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    if len(value) > _LONG:
        seconds_left()
    return value


def _sum(numbers: Any) -> int | float:
    """Adds the numbers as they are written, so that 0.1 and 0.2 make 0.3."""
    total = Decimal()
    for number in _items(numbers):
        tick()
        if not _are_numbers(number, 0):
            raise TypeError
        total += Decimal(repr(number))
    return _in_range(int(total)) if total == int(total) else float(total)


def _last(items: Any) -> Any:
    if not _items(items):
        raise FailedOnThisData("an empty list has no last item")
    return items[-1]


def _flatten(items: Any) -> list[Any]:
    flat: list[Any] = []
    for item in _items(items):
        tick()
        flat += _items(item) if isinstance(item, list) else [item]
        if len(flat) > _MAX_JOINED:
            raise OverBudget
    return flat


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "[]": lambda *items: list(items),
    "{}": lambda *entries: dict(zip(entries[::2], entries[1::2], strict=True)),
    "!": lambda value: not truth(value),
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "<": partial(_ordered, operator.lt),
    "<=": partial(_ordered, operator.le),
    ">": partial(_ordered, operator.gt),
    ">=": partial(_ordered, operator.ge),
    "in": _is_in,
    "+": _add,
    "-": _subtract,
    "unary -": _negative,
    "*": _multiply,
    "/": _divide,
    "%": _remainder,
    "size": len,
    "sum": _sum,
    "last": _last,
    "flatten": _flatten,
    "contains": partial(_on_strings, operator.contains),
    "startsWith": partial(_on_strings, str.startswith),
    "endsWith": partial(_on_strings, str.endswith),
    "matches": partial(_on_strings, _matches),
    "int": partial(_within, INTEGERS),
    "uint": partial(_within, range(2**64)),
    "double": _double,
    "bool": _bool,
    "string": _string,
    "bytes": _bytes,
    "type": _type,
    "dyn": lambda value: value,
    "timestamp": times.timestamp,
    "duration": times.duration,
    **times.GETTERS,
}
