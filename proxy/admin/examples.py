"""Makes up a call that a tool accepts, for a person to start from. No such value ever reaches an app."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from rstr.xeger import Xeger

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec, compiled
from proxy.core.model.history import History
from proxy.core.policy.history_rules import Proposal, check_in_conversation
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.tool import Tool
from tool_registry.values import Number, dump

_TRIES = 24
_MAX_DEPTH = 8
_MAX_SIZE = 256
_PLAINEST_FIRST = ("object", "string", "integer", "number", "boolean", "array", "null")
_FORMATS = {
    "time": "09:30:00Z",
    "duration": "PT1H",
    "email": "ada@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "json-pointer": "/a",
}


def example_for(tool: Tool) -> tuple[str, bool]:
    """The arguments, and whether they are valid. Rules can only be met by trial, so some never are."""
    spec = ToolSpec(tool.name, tool=tool)
    made = []
    for number in range(_TRIES):
        arguments = dump(_Maker(number).value(compiled(spec).root, 0) or {})
        verdict = check_in_conversation([Proposal(tool.name, check(arguments, spec), spec)], History())[0]
        if not verdict.faults:
            return verdict.arguments, True
        made.append((len(verdict.faults), number, arguments))
    return min(made)[-1], False


class _Maker:
    """The first takes the plainest value everywhere. Later ones vary them, and every other fills all fields."""

    def __init__(self, number: int) -> None:
        self._chance = random.Random(number)
        self._varies = number > 1
        self._fills_all = number % 2 == 1

    def value(self, position: SchemaPosition, depth: int, skipped: int = 0) -> Any:
        """`skipped` makes the items of a list differ."""
        made = (value for branch in position.branches() for value in self._candidates(branch, depth))
        wanted = 4 if self._varies else 1
        fitting = list(islice(filter(position.accepts, made), skipped + wanted))
        if not fitting:
            return None
        return self._chance.choice(fitting[skipped:] or fitting)

    def _candidates(self, branch: Branch, depth: int) -> Iterator[Any]:
        tick()
        yield from _stated_values(branch)
        if branch.options is not None:
            yield from branch.options.values()
            return
        for kind in _PLAINEST_FIRST:
            if kind in branch.types and (kind != "object" or branch.fields or branch.stated("type") or not depth):
                yield from self._of_type(kind, branch, depth)

    def _of_type(self, kind: str, branch: Branch, depth: int) -> Iterator[Any]:
        if kind == "string":
            yield from _strings(branch)
        elif kind in ("integer", "number"):
            yield from _numbers(branch)
        elif kind == "object" and depth < _MAX_DEPTH:
            yield from self._objects(branch, depth + 1)
        elif kind == "array" and depth < _MAX_DEPTH:
            yield from self._lists(branch, depth + 1)
        else:
            yield from {"boolean": (True, False), "null": (None,)}.get(kind, ())

    def _objects(self, branch: Branch, depth: int) -> Iterator[dict[str, Any]]:
        fewest = list(branch.required) or list(branch.fields)[:1]
        choices = [fewest, list(branch.fields)] if depth < 3 else [list(branch.required)]
        for names in reversed(choices) if self._fills_all else choices:
            yield {name: self.value(branch.child(name), depth) for name in names}
        yield {"key": self.value(branch.child("key"), depth)} if branch.stated("minProperties") else {}

    def _lists(self, branch: Branch, depth: int) -> Iterator[list[Any]]:
        count = min(int(max([len(branch.positions), 1, *branch.stated("minItems")])), _MAX_SIZE)
        must_differ = True in branch.stated("uniqueItems")
        if depth < 5 or branch.stated("minItems"):
            yield [self.value(branch.item(index), depth, index if must_differ else 0) for index in range(count)]
        yield []


def _stated_values(branch: Branch) -> Iterator[Any]:
    yield from (value for values in branch.stated("examples") if isinstance(values, list) for value in values)
    yield from (value for value in branch.stated("default") if value is not None)


def _strings(branch: Branch) -> Iterator[str]:
    least = min(int(max([0, *branch.stated("minLength")])), 16 * _MAX_SIZE)
    for name in branch.stated("format"):
        yield from _of_format(name)
    for pattern in branch.stated("pattern"):
        yield from _matching(pattern, least)
    yield from (word.ljust(least, "x") for word in ("example", "sample", "text", "a", "b", "c", ""))


def _of_format(name: str) -> Iterator[str]:
    days = [datetime.now(UTC).date() + timedelta(days) for days in (1, 2, 7, -1)]
    if name == "date":
        yield from map(str, days)
    elif name == "date-time":
        yield from (f"{day}T09:30:00Z" for day in days)
    elif name in _FORMATS:
        yield _FORMATS[name]


class _Plain(random.Random):
    """Repeats each part of a pattern so many times, as far as it allows, and prefers letters and digits."""

    def __init__(self, repeats: int) -> None:
        super().__init__(0)
        self._repeats = repeats

    def randint(self, a: int, b: int) -> int:
        return min(max(a, min(b, self._repeats)), _MAX_SIZE)

    def choice(self, seq: Sequence[Any]) -> Any:  # type: ignore[override]
        tick()
        return min((item for item in seq if isinstance(item, str) and item.isalnum()), default=seq[0])


def _matching(pattern: str, least: int) -> Iterator[str]:
    for repeats in (3, 1, least, least // 2 + 1):
        # Python's own patterns lack some of JSON Schema's syntax, such as \p{L}.
        with suppress(re.error, KeyError, IndexError, OverflowError):
            yield Xeger(_Plain(repeats)).xeger(pattern)


def _numbers(branch: Branch) -> Iterator[int | Decimal]:
    bounds = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
    edges = [Decimal(str(edge)) for keyword in bounds for edge in branch.stated(keyword) if abs(edge) < 1e30]
    step = Decimal(str(next(iter(branch.stated("multipleOf")), 1)))
    yield from (1, 2, 10, 100)
    for edge in [*edges, Decimal(0)]:
        yield from (_plain((math.floor(edge / step) + offset) * step) for offset in (0, 1, -1, 2))
    if edges:
        yield _plain((min(edges) + max(edges)) / 2)


def _plain(number: Decimal) -> int | Decimal:
    return int(number) if number == int(number) else Number(format(number, "f"))
