"""The CEL expressions of a policy: rules, limits and computed defaults."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tool_registry.budget import tick
from tool_registry.cel.errors import EvaluationFailed, FieldAbsent, NullUsed
from tool_registry.cel.functions import FUNCTIONS, INTEGERS, Type
from tool_registry.cel.mistakes import mistakes_in
from tool_registry.cel.reads import Comparison, comparisons, item_fields
from tool_registry.cel.tree import (
    PASSES_OVER_ABSENT,
    ZONE,
    ArgumentList,
    ArgumentObject,
    Call,
    Constant,
    Has,
    Lookup,
    Loop,
    Term,
    Variable,
)
from tool_registry.values import UNDEFINED, Number, members_of

MAX_LENGTH = 2000
_EXACT_DIGITS = 15

_HISTORY = ("calls", "messages", "read_untrusted")
_TIME = ("today", "now")
_CIRCUMSTANCES = (*_TIME, "caller", *_HISTORY)
_VARIABLES = ("args", *_CIRCUMSTANCES)
_TYPE_NAMES = {kind.value: kind for kind in Type}
_ARITHMETIC = ("+", "-", "unary -", "*", "/")


class Expression:
    """Raises ValueError for a source that does not compile or that names something unknown."""

    def __init__(self, source: str, more_variables: tuple[str, ...] = ()) -> None:
        if len(source) > MAX_LENGTH:
            raise ValueError(f"an expression has at most {MAX_LENGTH} characters")
        self.source = source
        self._more_variables = more_variables
        self._root = _parsed(source)
        self._terms = list(self._root.walk())
        self._items = {term.item for term in self._terms if isinstance(term, Loop)}
        self.variables = {term.name for term in self._terms if isinstance(term, Variable)} - self._items
        functions = {term.name for term in self._terms if isinstance(term, Call)}
        known = (*_VARIABLES, *more_variables)
        unknown = (self.variables - {*known, *_TYPE_NAMES, ZONE}) | (functions - FUNCTIONS.keys())
        if called := functions.intersection(known):
            raise ValueError(f"{min(called)} is no function; write it with no brackets")
        if unknown:
            raise ValueError(f"unknown name {min(unknown)!r}; there are {', '.join(known)} and CEL's functions")
        self.reads_history = not self.variables.isdisjoint(_HISTORY)
        self.reads_caller = "caller" in self.variables
        self.reads_time = not self.variables.isdisjoint(_TIME)
        self.reads_circumstances = not self.variables.isdisjoint(_CIRCUMSTANCES)
        self._speaks_of_null = any(isinstance(term, Constant) and term.constant is None for term in self._terms)
        self._computes = not functions.isdisjoint(_ARITHMETIC)

    def __reduce__(self) -> "tuple[type[Expression], tuple[str, tuple[str, ...]]]":
        return Expression, (self.source, self._more_variables)

    @property
    def fields(self) -> list[tuple[str, ...]]:
        """The paths under `args` that the source spells out, each to its end."""
        return self._paths_from("args")

    @property
    def item_fields(self) -> list[str]:
        """The fields that loops over arguments read from their items."""
        return item_fields(self._root)

    @property
    def comparisons(self) -> list[Comparison]:
        return comparisons(self._root)

    @property
    def untested_fields(self) -> list[tuple[str, ...]]:
        """As `fields`, but for those that a `has` tests, or whose holder it tests."""
        tested = [term.children[0] for term in self._terms if isinstance(term, Has)]
        paths = [lookup.steps() for lookup in tested if isinstance(lookup, Lookup) and lookup.variable == "args"]
        return [steps for steps in self.fields if not any(path and steps[: len(path)] == path for path in paths)]

    @property
    def mistakes(self) -> list[str]:
        return list(mistakes_in(self._root))

    def evaluate(
        self,
        arguments: dict[str, Any],
        zone: tzinfo,
        variables: Mapping[str, Any] | None = None,
        *,
        passes_over_absent: bool = True,
    ) -> Any:
        """A JSON value. `variables` are those beside `args`. Raises FieldAbsent, EvaluationFailed or OverBudget."""
        scope = {**_TYPE_NAMES, **(variables or {}), ZONE: zone, PASSES_OVER_ABSENT: passes_over_absent}
        now = scope.setdefault("now", datetime.now(UTC))
        scope["today"] = now.astimezone(zone).date().isoformat()
        try:
            value = self._root.value(scope | {"args": _as_argument(arguments, keep_nulls=True)})
        except NullUsed:
            # A null can be tested for. Where it is used as a value, it counts as absent.
            value = self._root.value(scope | {"args": _as_argument(arguments, keep_nulls=False)})
        if self._computes:
            value = _denoised(value)
        return _as_json(value)

    def holds(
        self, arguments: dict[str, Any], zone: tzinfo, variables: Mapping[str, Any] | None, *, passes_over_absent: bool
    ) -> bool:
        """A null passes `has(args.x)` and `args.x != ""`. So a rule that never names null must hold without it too."""
        if self.evaluate(arguments, zone, variables, passes_over_absent=passes_over_absent) is not True:
            return False
        if self._speaks_of_null or not _has_null(arguments):
            return True
        try:
            return self.evaluate(_as_argument(arguments, keep_nulls=False), zone, variables) is True
        except FieldAbsent:
            return True

    def _paths_from(self, variable: str) -> list[tuple[str, ...]]:
        lookups = [term for term in self._terms if isinstance(term, Lookup) and term.variable == variable]
        paths = {lookup: steps for lookup in lookups if (steps := lookup.steps())}
        continued = {lookup.holder for lookup in paths}
        return [steps for lookup, steps in paths.items() if lookup not in continued]


@lru_cache(maxsize=4096)
def _parsed(source: str) -> Term:
    from tool_registry.cel.syntax import parse  # only policies with expressions should pay for the parser

    return parse(source)


def _has_null(value: Any) -> bool:
    return value is None or any(_has_null(item) for _, item in members_of(value))


def _as_argument(value: Any, *, keep_nulls: bool) -> Any:
    tick()
    if isinstance(value, dict):
        kept = (key for key, item in value.items() if keep_nulls or item is not None)
        return ArgumentObject({key: _as_argument(value[key], keep_nulls=keep_nulls) for key in kept})
    if isinstance(value, list):
        return ArgumentList(_as_argument(item, keep_nulls=keep_nulls) for item in value)
    return _scalar(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # the pattern engine takes no lone surrogate
    if isinstance(value, Decimal) or type(value) is int:
        is_integer = INTEGERS.start <= value < INTEGERS.stop and value == int(value)
        return int(value) if is_integer else float(Decimal(value))
    return None if value is UNDEFINED else value


def _as_json(value: Any) -> Any:
    tick()
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return Number(repr(value))
    if isinstance(value, str | int | None):
        return value
    raise EvaluationFailed("the result is not a JSON value")


def _denoised(value: Any) -> Any:
    """In doubles, 1.1 * 3 is 3.3000000000000003."""
    if not isinstance(value, float) or not abs(value) < 10**_EXACT_DIGITS:
        return value
    value = float(f"{value:.{_EXACT_DIGITS}g}")
    return int(value) if value.is_integer() else value
