"""Which of the journal's calls are wanted, as conditions on their table."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from sqlalchemy import ColumnElement, Integer, and_, func, or_, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from proxy.core.model.findings import STOPPED, Kind
from proxy.journal.entries import OF_A_RESULT, OF_A_TURN
from proxy.journal.rule_marks import RESULTS, mark
from proxy.journal.window import Window
from proxy.observe.labels import OTHER
from tool_registry.storage.tables import HAS_FINDINGS, calls

Condition = ColumnElement[bool]

_EXACT = ("request_id", "trace_id", "app", "api", "mode", "schema_version")


class _Position(FunctionElement[int]):
    """Of one text in another. SQLite's LIKE would ignore case."""

    type = Integer()
    inherit_cache = True


@compiles(_Position)
def _in_postgresql(element: _Position, compiler: SQLCompiler, **options: Any) -> str:
    return f"strpos({compiler.process(element.clauses, **options)})"


@compiles(_Position, "sqlite")
def _in_sqlite(element: _Position, compiler: SQLCompiler, **options: Any) -> str:
    return f"instr({compiler.process(element.clauses, **options)})"


@dataclass(frozen=True)
class CallFilter:
    """`counted` keeps to the calls that the hourly sums count, and takes names as the sums have them."""

    request_id: str | None = None
    trace_id: str | None = None
    app: str | None = None
    api: str | None = None
    mode: str | None = None
    tool: str | None = None
    model: str | None = None
    tools: Collection[str] = ()
    tool_contains: str | None = None
    model_contains: str | None = None
    answer: bool | None = None
    outcomes: Collection[str] = ()
    tool_versions: Collection[int] = ()
    since: float | None = None
    until: float | None = None
    counted: bool = False
    retried: bool = False
    numbers: Collection[int] | None = None
    field: str | None = None
    kind: str | None = None
    finding: Literal["fault", "repair"] | None = None
    any_attempt: bool = False
    rule: str | None = None
    policy: str | None = None
    rule_result: str | None = None
    repair: str | None = None
    schema_version: str | None = None
    turns: Collection[str] = ()
    """Results or flags, or `any`. Each turn has one row."""
    tool_sets: Collection[str] | None = None
    result: str | None = None

    @classmethod
    def of(cls, window: Window) -> Self:
        names = {"app": window.app, "tool": window.tool, "model": window.model}
        return cls(**names, answer=window.answer, since=window.since, counted=True)  # type: ignore[arg-type]

    def conditions(self) -> list[Condition]:
        exact = [calls.c[name] == getattr(self, name) for name in _EXACT if getattr(self, name) is not None]
        conditions = [
            *exact,
            *self._on_names(),
            *self._on_ends(),
            *self._on_sources(),
            *self._on_place(),
            *self._on_rule(),
        ]
        if on_findings := list(self._on_findings()):
            conditions.append(and_(HAS_FINDINGS, *on_findings))
        return conditions

    def _on_names(self) -> Iterator[Condition]:
        for name, whole, part in (("tool", self.tool, self.tool_contains), ("model", self.model, self.model_contains)):
            if whole is not None:
                yield self._is_named(name, whole)
            if part:
                yield calls.c[name].icontains(part, autoescape=True)
        if self.tools:
            yield calls.c.tool.in_(self.tools)
        if self.answer is not None:
            yield calls.c.answer.is_not(None) if self.answer else calls.c.answer.is_(None)

    def _is_named(self, column: str, name: str) -> Condition:
        own, label = calls.c[column], calls.c[f"counted_{column}"]
        if not self.counted:
            return own == name
        if name == OTHER:
            return func.coalesce(label, own) == name
        return and_(own == name, label.is_(None))

    def _on_ends(self) -> Iterator[Condition]:
        if self.outcomes:
            yield calls.c.outcome.in_(self.outcomes)
        if self.tool_versions:
            yield calls.c.tool_version.in_(self.tool_versions)
        if self.retried:
            yield calls.c.attempts > 1

    def _on_sources(self) -> Iterator[Condition]:
        """Rows that are no calls are found only by what asks for them."""
        source = calls.c.source
        if self.tool_sets is not None:
            yield calls.c.tool_set.in_(self.tool_sets)
        if self.result:
            yield and_(source == OF_A_RESULT, calls.c.outcome == self.result)
        elif self.turns:
            yield calls.c.tool_set.is_not(None)
            if "any" not in self.turns:
                yield or_(*(_holds(calls.c.turn, name) for name in self.turns))
        # Of later calls, only the rules and the denials are counted.
        elif self.counted and self.rule is None:
            yield or_(source.is_(None), calls.c.outcome.in_(STOPPED), *[source == OF_A_TURN] * self.retried)
        else:
            shows_turns = self.retried or self.request_id or self.trace_id
            yield or_(source.is_(None), source.not_in([OF_A_RESULT] if shows_turns else [OF_A_RESULT, OF_A_TURN]))

    def _on_place(self) -> Iterator[Condition]:
        if self.since is not None:
            yield calls.c.at >= self.since
        if self.until is not None:
            yield calls.c.at < self.until
        if self.numbers is not None:
            yield calls.c.id.in_(self.numbers)

    def _on_rule(self) -> Iterator[Condition]:
        if self.rule is None:
            if self.policy is not None:
                marks = (_holds(calls.c.rules, f"\t{result}\t{self.policy}\t") for result in RESULTS)
                marked = select(calls.c.id).where(calls.c.rules.is_not(None), or_(*marks)).correlate(None)
                yield or_(calls.c.tool == self.policy, calls.c.id.in_(marked))
            return
        results = {None: RESULTS[1:], "any": RESULTS}.get(self.rule_result, [self.rule_result or ""])
        yield calls.c.rules.is_not(None)
        yield or_(*(_holds(calls.c.rules, mark(self.rule, result, self.policy)) for result in results))

    def _on_findings(self) -> Iterator[Condition]:
        """Findings are stored as JSON with their keys in one order, so a part of that text finds them."""
        if self.repair is not None:
            yield _holds(calls.c.repairs, _members(repair=self.repair))
        if self.field is None and self.kind is None and self.finding is None:
            return
        as_fault, as_repair = self._is_found_in(calls.c.faults), self._is_found_in(calls.c.repairs)
        # Where a field had both, the fault decided what became of the call.
        yield {"fault": as_fault, "repair": and_(as_repair, ~as_fault), None: or_(as_fault, as_repair)}[self.finding]

    def _is_found_in(self, column: ColumnElement[str]) -> Condition:
        if self.any_attempt:
            return _holds(column, _members(kind=self.kind, field=self.field) or "{")
        if self.field is None:
            return _holds(column, _members(attempt=1, kind=self.kind))
        kinds = [self.kind] if self.kind else get_args(Kind)
        # A finding whose field was counted as `other` opens by saying so.
        opening = "{" if self.counted else ""
        texts = [opening + _members(attempt=1, kind=kind, field=self.field) for kind in kinds]
        found = and_(_holds(column, _members(field=self.field)), or_(*(_holds(column, text) for text in texts)))
        if self.counted and self.field == OTHER:
            return or_(found, _holds(column, _members(counted_as=OTHER, attempt=1, kind=self.kind)))
        return found


def _members(**members: str | int | None) -> str:
    text = json.dumps({key: value for key, value in members.items() if value is not None})[1:-1]
    # Or the first attempt would match the tenth.
    return f"{text}," if text[-1:].isdigit() else text


def _holds(column: ColumnElement[str], text: str) -> Condition:
    return _Position(column, text) > 0
