"""The CEL expressions of a policy: rules and computed defaults."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tool_registry.budget import require_isolation
from tool_registry.values import UNDEFINED, exact

MAX_LENGTH = 2000
_MAX_SHARED_STEPS = 10_000

_STRING = r"""[rb]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_FIELD = re.compile(rf"""(?<![\w.])args((?:\.\w+\b(?!\s*\()|\[["'][^"']*["']\])+)|{_STRING}""")
_INTEGER = re.compile(rf"{_STRING}|\[\d+\]|(?<![\w.])(\d+)(?![\w.])")
_VARIABLES = frozenset(("args", "today", "int", "uint", "double", "string", "bool", "bytes", "list", "map"))
_FUNCTIONS = (
    frozenset(
        (
            "size",
            "contains",
            "startsWith",
            "endsWith",
            "matches",
            "int",
            "uint",
            "double",
            "string",
            "bytes",
            "type",
            "dyn",
        )
    )
    | frozenset(
        ("timestamp", "duration", "getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear")
    )
    | frozenset(("getHours", "getMinutes", "getSeconds", "getMilliseconds"))
)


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
        self._loops = _LOOP.findall(source)
        names = (set(program.variables()) - _VARIABLES - set(self._loops)) | (set(program.functions()) - _FUNCTIONS)
        if unknown := sorted(name for name in names if name[0].isalpha()):
            raise ValueError(f"unknown name {unknown[0]!r}; an expression has args, today and CEL's own functions")

    @property
    def fields(self) -> list[tuple[str, ...]]:
        """The paths under `args` that the source spells out."""
        chains = filter(None, _FIELD.findall(self.source))
        return [tuple(a or b for a, b in re.findall(r"""\.(\w+)|\[["']([^"']*)""", chain)) for chain in chains]

    def evaluate(self, arguments: dict[str, Any], today: str) -> Any:
        # The engine holds the interpreter lock and has no step limit.
        if self._loops and (_size(arguments) + self.source.count(",")) ** (len(self._loops) + 1) > _MAX_SHARED_STEPS:
            require_isolation()
        try:
            return self._run(self.source, _plain(arguments), today)
        except EvaluationFailed:
            # JSON has one kind of number, but CEL won't multiply a double by an int, nor compare with null.
            source = _INTEGER.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], self.source)
            return self._run(source, _plain(arguments, loose=True), today)

    @staticmethod
    def _run(source: str, arguments: Any, today: str) -> Any:
        try:
            return exact(_compile(source).execute({"args": arguments, "today": today}))
        except (KeyError, IndexError) as error:
            raise FieldAbsent from error
        except (TypeError, ValueError, RuntimeError, ArithmeticError) as error:
            raise EvaluationFailed(str(error).partition(". ")[0]) from error


@lru_cache(maxsize=4096)
def _compile(source: str) -> Any:
    import cel  # takes 0.4 s, which only policies with expressions should pay

    try:
        return cel.compile(source)
    except ValueError as error:
        where = re.search(r"<input>:\d+:(\d+)", str(error))
        raise ValueError("does not compile" + (f": syntax error at column {where[1]}" if where else "")) from error


def _plain(value: Any, *, loose: bool = False) -> Any:
    """The value as the engine takes it. `loose` makes every number a double and leaves out null fields."""
    if isinstance(value, dict):
        return {_plain(k): _plain(v, loose=loose) for k, v in value.items() if not (loose and v is None)}
    if isinstance(value, list):
        return [_plain(item, loose=loose) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, Decimal) or (loose and type(value) is int):
        return float(value)
    return None if value is UNDEFINED else value


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 1
