"""The CEL expressions of a policy: rules and computed defaults.

JSON has one kind of number and CEL has two, which it won't mix. So an expression is tried with whole numbers as ints,
and with every number as a double.
"""

import re
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tool_registry.budget import require_isolation
from tool_registry.values import UNDEFINED, exact

MAX_LENGTH = 2000
_MAX_SHARED_STEPS = 10_000
_EXACT_DIGITS = 15

_STRING = r"""[rb]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LOOP = re.compile(r"\.\s*(all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)\s*,")
_STEPS = r"""((?:\.\w+\b(?!\s*\()|\[["'][^"']*["']\])+)"""
_INTEGER = re.compile(rf"{_STRING}|(?<=[\w\])])\[\d+\]|(?<![\w.])(\d+)(?![\w.])")
# The engine's `size` counts bytes, and its `timestamp` takes neither a date nor a time with no offset.
_REPLACED = re.compile(rf"{_STRING}|\b(size|timestamp)(?=\s*\()")
_VARIABLES = frozenset(("args", "today", "int", "uint", "double", "string", "bool", "bytes", "list", "map"))
_FUNCTIONS = {
    *("size", "contains", "startsWith", "endsWith", "matches", "int", "uint", "double", "string", "bytes", "type"),
    *("dyn", "timestamp", "duration", "getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek"),
    *("getDayOfYear", "getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}


class FieldAbsent(Exception):
    """The expression reads a field that the call does not have."""


class EvaluationFailed(Exception):
    pass


class Expression:
    """Raises ValueError for a source that does not compile or that names something unknown."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise ValueError(f"an expression has at most {MAX_LENGTH} characters")
        self.source = source
        program = _compile(source)
        self._loops = [variable for _, variable in _LOOP.findall(source)]
        names = (set(program.variables()) - _VARIABLES - set(self._loops)) | (set(program.functions()) - _FUNCTIONS)
        if unknown := sorted(name for name in names if name[0].isalpha()):
            raise ValueError(f"unknown name {unknown[0]!r}; an expression has args, today and CEL's own functions")
        operators = re.sub(_STRING, "", source)
        self._computes = any(sign in operators for sign in "+-*/")
        # With ints, 5 / 2 would be 2.
        self._as_doubles = (True, False) if "/" in operators else (False, True)

    @property
    def fields(self) -> list[tuple[str, ...]]:
        """The paths under `args` that the source spells out."""
        return _read_from("args", self.source)

    @property
    def item_fields(self) -> list[str]:
        """The fields that loops read from their items."""
        return [steps[0] for variable in self._loops for steps in _read_from(variable, self.source)]

    def evaluate(self, arguments: dict[str, Any], zone: tzinfo) -> Any:
        # The engine holds the interpreter lock and has no step limit.
        if self._loops and (_size(arguments) + self.source.count(",")) ** (len(self._loops) + 1) > _MAX_SHARED_STEPS:
            require_isolation()
        try:
            value = self._try_both(self.source, arguments, zone)
        except FieldAbsent:
            # One item that lacks a field must not excuse the others.
            if (guarded := _LOOP.sub(self._guard, self.source)) == self.source:
                raise
            value = self._try_both(guarded, _without_nulls(arguments), zone)
        return exact(_denoised(value) if self._computes else value)

    def _try_both(self, source: str, arguments: Any, zone: tzinfo) -> Any:
        first, second = self._as_doubles
        try:
            return _run(source, arguments, zone, first)
        except EvaluationFailed:
            # CEL won't compare with null either, so a null now counts as absent.
            return _run(source, _without_nulls(arguments), zone, second)

    def _guard(self, loop: re.Match[str]) -> str:
        paths = _read_from(loop[2], self.source) if loop[1] == "all" else []
        names = (".".join(steps[:depth]) for steps in paths for depth in range(1, len(steps) + 1))
        return loop[0] + "".join(f" !has({loop[2]}.{name}) ||" for name in names if re.fullmatch(r"[\w.]+", name, re.A))


def _steps(chain: str) -> tuple[str, ...]:
    return tuple(a or b for a, b in re.findall(r"""\.(\w+)|\[["']([^"']*)""", chain))


def _read_from(variable: str, source: str) -> list[tuple[str, ...]]:
    return [_steps(chain) for chain in re.findall(rf"(?<![\w.]){variable}{_STEPS}|{_STRING}", source) if chain]


def _run(source: str, arguments: Any, zone: tzinfo, doubles: bool) -> Any:
    import cel

    def timestamp(value: Any) -> datetime:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)

    variables = {"args": _plain(arguments, doubles), "today": datetime.now(zone).date().isoformat()}
    functions = {"own_size": lambda value: float(len(value)) if doubles else len(value), "own_timestamp": timestamp}
    try:
        return _prepared(source, doubles).execute(cel.Context(variables, functions))
    except (KeyError, IndexError) as error:
        raise FieldAbsent from error
    except (TypeError, ValueError, RuntimeError, ArithmeticError) as error:
        raise EvaluationFailed(str(error).partition(". ")[0]) from error


@lru_cache(maxsize=4096)
def _prepared(source: str, doubles: bool) -> Any:
    source = _REPLACED.sub(lambda found: f"own_{found[1]}" if found[1] else found[0], source)
    if doubles:
        source = _INTEGER.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], source)
    return _compile(source)


@lru_cache(maxsize=4096)
def _compile(source: str) -> Any:
    import cel  # takes 0.4 s, which only policies with expressions should pay

    try:
        return cel.compile(source)
    except ValueError as error:
        where = re.search(r"<input>:\d+:(\d+)", str(error))
        raise ValueError("does not compile" + (f": syntax error at column {where[1]}" if where else "")) from error


def _plain(value: Any, doubles: bool) -> Any:
    """The value as the engine takes it."""
    if isinstance(value, dict):
        return {_plain(key, doubles): _plain(item, doubles) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, doubles) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, Decimal) or type(value) is int:
        return int(value) if not doubles and value == int(value) and abs(int(value)) < 2**63 else float(value)
    return None if value is UNDEFINED else value


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _denoised(value: Any) -> Any:
    """In doubles, 1.1 * 3 is 3.3000000000000003."""
    if not isinstance(value, float) or not abs(value) < 10**_EXACT_DIGITS:
        return value
    value = float(f"{value:.{_EXACT_DIGITS}g}")
    return int(value) if value.is_integer() else value


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 1
