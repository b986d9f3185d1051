"""The part of the journal that statistics and suggestions are about."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from proxy.times import iso

HOUR = 3600
# Names are made printable before they are counted, so no tool's ends in this.
_ANSWER_MARK = "\tanswer"

Query = dict[str, str]
"""Parameters for `/admin/calls`."""


def first_hour(days: float | None, kept_days: float) -> int:
    """The hour that began `days` ago, but never one that pruning has begun on: its sums would outlast its calls."""
    now = time.time()
    oldest_whole = min(_hour_of(now - kept_days * 86400) + 1, _hour_of(now))
    return max(_hour_of(now - (days or kept_days) * 86400), oldest_whole)


def key_of(tool: str, *, is_answer: bool) -> str:
    """In the hourly sums, an answer is kept apart from a tool of its name."""
    return tool + _ANSWER_MARK if is_answer else tool


def named_by(key: str) -> tuple[str, bool]:
    """The name, and whether it is an answer's."""
    return key.removesuffix(_ANSWER_MARK), key.endswith(_ANSWER_MARK)


def query_of_tool(app: str, key: str) -> Query:
    name, is_answer = named_by(key)
    return {"app": app, "tool": name, "answer": str(is_answer).lower()}


@dataclass(frozen=True)
class Window:
    """Whole hours up to now, of one app, tool or model, or of all."""

    first_hour: int
    app: str | None = None
    tool: str | None = None
    model: str | None = None
    answer: bool | None = None

    @property
    def since(self) -> float:
        return self.first_hour * HOUR

    @property
    def query(self) -> Query:
        """Finds the very calls that the window's sums count."""
        answer = None if self.answer is None else str(self.answer).lower()
        names = {"app": self.app, "tool": self.tool, "model": self.model, "answer": answer}
        given = {name: value for name, value in names.items() if value is not None}
        return {"counted": "true", "since": iso(self.since), **given}

    def sums(
        self, connection: Connection, table: Table, keys: Sequence[str], amounts: Sequence[str], *more: Any
    ) -> Sequence[Row[Any]]:
        groups = [table.c[name] for name in keys]
        query = select(*groups, *(func.sum(table.c[name]).label(name) for name in amounts), *more)
        return connection.execute(query.where(*self._conditions(table)).group_by(*groups)).all()

    def _conditions(self, table: Table) -> list[ColumnElement[bool]]:
        wanted = {"app": self.app, "model": self.model}
        conditions = [table.c[name] == value for name, value in wanted.items() if value is not None]
        if self.tool is not None and "tool" in table.c:
            conditions.append(table.c.tool.in_([self.tool, key_of(self.tool, is_answer=True)]))
        if self.answer is not None and "tool" in table.c:
            conditions.append(table.c.tool.endswith(_ANSWER_MARK) == self.answer)
        return [table.c.hour >= self.first_hour, *conditions]


def _hour_of(moment: float) -> int:
    return int(moment // HOUR)
