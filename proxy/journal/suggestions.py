"""Finds, in the journal, changes that would save re-prompts. It changes nothing itself."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from sqlalchemy import Connection, Row

from proxy.config.settings import Settings
from proxy.config.tool_text import merged
from proxy.core.check.arguments import check
from proxy.core.check.violations import expected_at
from proxy.core.model.contract import ToolSpec, compiled
from proxy.core.model.findings import STOPPED
from proxy.journal.changes import change_for, field_of
from proxy.journal.corrections import Correction, Mistake, NoCorrection, mistakes_in
from proxy.journal.definitions import versions_alike
from proxy.journal.groups import FAULT_ENDS, OUTCOMES, OVERLAP, REJECTED
from proxy.journal.rejections import RejectedCall, rejected_calls
from proxy.journal.window import Query, Window, key_of, named_by, query_of_tool
from proxy.observe.labels import OTHER
from tool_registry.apps import FILE_VERSION, App
from tool_registry.budget import Budget, OverBudget
from tool_registry.errors import InvalidDocument, NotFound
from tool_registry.forms import read_tool
from tool_registry.policy import UnknownKeys
from tool_registry.registry import Registry
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts
from tool_registry.tool import Tool
from tool_registry.values import Path

ENOUGH = 10
_OFTEN = 0.05
_MAX_TOOLS = 20
_MAX_VERSIONS = 50
# No description would have saved a call that a rule denied.
_REJECTED_FAULTS = ("reprompted", "lost", "invalid")
_REJECTED_OUTCOMES = ",".join(outcome for end in _REJECTED_FAULTS for outcome in FAULT_ENDS[end])
_CALLS_IN_ALL, _CALLS_PER_TOOL = 2000, 1000
_NEEDS_VALUES = "Run with --journal values to see what retries correct, and to get a change that can be applied."

Json = dict[str, Any]


@dataclass(frozen=True)
class Suggestion:
    """`document` is the tool as it would be after the change. Advice has none, and leaves out what `covers` names."""

    shown: Json
    document: Tool | None = None
    covers: tuple[str, ...] = ()
    numbers: Mapping[str, list[int]] = field(default_factory=dict)
    """For each figure of a change, the calls that it counts."""
    is_applied: bool = False
    """Then it is no longer listed, but its calls can still be found."""


@dataclass
class _Evidence:
    spellings: Counter[str] = field(default_factory=Counter)
    corrections: Counter[Correction] = field(default_factory=Counter)
    calls: list[RejectedCall] = field(default_factory=list)
    corrected: set[int] = field(default_factory=set)
    """The numbers of the calls whose retry says what was meant."""

    def add(self, call: RejectedCall, mistake: Mistake, correction: Correction) -> None:
        self.spellings[mistake.wrote] += 1
        if not self.calls or self.calls[-1] is not call:
            self.calls.append(call)
        if correction is not NoCorrection.UNKNOWN:
            self.corrections[correction] += 1
            self.corrected.add(call.number)

    def agreed_correction(self) -> str | None:
        """The correction that enough retries made, if none did otherwise."""
        if len(self.corrections) != 1 or len(self.corrected) < ENOUGH:
            return None
        (correction,) = self.corrections
        return correction if isinstance(correction, str) else None


@dataclass(frozen=True)
class _Subject:
    """One tool or answer of one app, with its newest rejected calls."""

    app: App
    name: str
    is_answer: bool
    unknown_keys: UnknownKeys | None
    rejected: list[RejectedCall]
    window: Window

    @property
    def key(self) -> str:
        return key_of(self.name, is_answer=self.is_answer)

    @property
    def version(self) -> int:
        return self.app.tools[self.name].version if self.name in self.app.tools else 0

    @property
    def tool(self) -> Tool:
        if self.name in self.app.tools:
            return self.app.tools[self.name].tool
        return _unregistered(self.name)

    def counted_in(self, row: Row[Any]) -> bool:
        return (row.app, row.tool) == (self.app.name, self.key)


def suggestions(database: Database, registry: Registry, settings: Settings, window: Window) -> list[Suggestion]:
    with database.read() as connection:
        counts = window.sums(connection, call_counts, ("app", "tool", "tool_version"), OUTCOMES)
        keys = ("app", "tool", "tool_version", "field", "kind")
        faults = window.sums(connection, fault_counts, keys, _REJECTED_FAULTS)
        worst = _most_rejected(counts, registry)
        subjects = _subjects(connection, worst, settings, window)
    found: list[Suggestion] = []
    for subject in subjects:
        changes = list(_changes(subject))
        covered = {name for change in changes if not change.is_applied for name in change.covers}
        uncovered = [
            row
            for row in faults
            if subject.counted_in(row) and row.kind != OVERLAP and row.field not in ("", OTHER, *covered)
        ]
        found += changes
        found += _advice_on(subject, uncovered, list(filter(subject.counted_in, counts)), _versions(subject, registry))
    return sorted(found, key=_worth, reverse=True)


def _unregistered(name: str) -> Tool:
    return Tool.model_construct(name=name, parameters={"type": "object"})


def _versions(subject: _Subject, registry: Registry) -> dict[int, Tool]:
    versions = {FILE_VERSION: _unregistered(subject.name)}
    with suppress(NotFound):
        stored = registry.versions(subject.app.name, subject.name)[:_MAX_VERSIONS]
        versions |= {entry.version: Tool.model_validate(entry.document) for entry in stored if entry.document}
    return versions | {subject.version: subject.tool}


def _worth(suggestion: Suggestion) -> tuple[int, int]:
    return suggestion.shown["saved"] or 0, suggestion.shown["evidence"]["calls"]


def _added(row: Row[Any], columns: Sequence[str]) -> int:
    return int(sum(getattr(row, column) for column in columns))


def _most_rejected(counts: Sequence[Row[Any]], registry: Registry) -> list[tuple[App, str]]:
    apps = registry.apps
    rejections: Counter[tuple[str, str]] = Counter()
    for row in counts:
        if row.app in apps and named_by(row.tool)[0] != OTHER:
            rejections[row.app, row.tool] += _added(row, [name for name in REJECTED if name not in STOPPED])
    return [(apps[app], tool) for (app, tool), count in rejections.most_common(_MAX_TOOLS) if count >= ENOUGH]


def _subjects(
    connection: Connection, tools: list[tuple[App, str]], settings: Settings, window: Window
) -> list[_Subject]:
    subjects = []
    for app, key in tools:
        name, is_answer = named_by(key)
        limit = min(_CALLS_IN_ALL // len(tools), _CALLS_PER_TOOL)
        rejected = rejected_calls(connection, replace(window, app=app.name, tool=name, answer=is_answer), limit)
        subjects.append(_Subject(app, name, is_answer, settings.of_app(app.settings).unknown_keys, rejected, window))
    return subjects


def _changes(subject: _Subject) -> Iterator[Suggestion]:
    gathered: defaultdict[Mistake, _Evidence] = defaultdict(_Evidence)
    for call in subject.rejected:
        for mistake, correction in dict.fromkeys(mistakes_in(call)):
            gathered[mistake.folded].add(call, mistake, correction)
    for folded, evidence in gathered.items():
        agreed = evidence.agreed_correction()
        if agreed is None:
            continue
        mistake = folded._replace(wrote=evidence.spellings.most_common(1)[0][0])
        if suggestion := _change(subject, mistake, agreed, evidence):
            yield suggestion


def _change(subject: _Subject, mistake: Mistake, correction: str, evidence: _Evidence) -> Suggestion | None:
    tool, name = subject.tool, field_of(mistake, correction)
    if tool.policy.holds_critical(tuple(name.split("."))):
        return None
    change = change_for(mistake, correction, tool)
    try:
        changed = read_tool(merged(tool.document(), change))
    except InvalidDocument:
        return None

    @cache
    def passes(raw: str, untyped: frozenset[str], schema: bytes) -> bool:
        try:
            with Budget(0.05):
                return not check(raw, ToolSpec(subject.name, schema, changed, subject.unknown_keys), untyped).faults
        except (OverBudget, RecursionError):
            return False

    saved = [call for call in evidence.calls if passes(call.raw, call.untyped, call.schema)]
    agreeing, wrote = len(evidence.corrected), json.dumps(mistake.wrote, ensure_ascii=False)
    summary = {
        "value-alias": f"Read {wrote} as {correction} in {name}.",
        "key-alias": f"Read the key {wrote} as {name}.",
    }[mistake.kind]
    shown = _shown(subject, mistake.kind, name, summary, change, [mistake.folded.wrote, correction]) | {
        "evidence": {
            "text": f"{agreeing} retries made this very correction, and none made another.",
            "calls": len(evidence.calls),
            "corrections": agreeing,
            "examined": len(subject.rejected),
            "examples": [call.request_id for call in evidence.calls[:5]],
        },
        "saved": sum(call.retries for call in saved),
        "saved_calls": len(saved),
    }
    numbers = _numbers_behind(subject, evidence, saved)
    query = subject.window.query | {"suggestion": shown["id"]}
    shown["queries"] = {figure: query | {"evidence": figure} for figure in numbers}
    return Suggestion(
        shown,
        changed,
        (name, f"{mistake.field}.{mistake.wrote}".removeprefix(".")),
        numbers,
        changed.document() == tool.document(),
    )


def _numbers_behind(subject: _Subject, evidence: _Evidence, saved: list[RejectedCall]) -> dict[str, list[int]]:
    behind = {"calls": evidence.calls, "examined": subject.rejected, "saved": saved}
    numbers = {figure: [call.number for call in calls] for figure, calls in behind.items()}
    return numbers | {"corrections": sorted(evidence.corrected)}


def _advice_on(
    subject: _Subject, faults: Sequence[Row[Any]], counts: Sequence[Row[Any]], versions: dict[int, Tool]
) -> Iterator[Suggestion]:
    """For each field that is often wrong. A new version ends the advice only if it changes that field."""
    by_field: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for row in faults:
        by_field[row.field, row.kind][row.tool_version] += _added(row, _REJECTED_FAULTS)
    for (name, kind), by_version in by_field.items():
        if by_version.total() < ENOUGH:
            continue
        alike = versions_alike(name, subject.tool, versions)
        rejections = sum(by_version[version] for version in alike)
        total = sum(_added(row, OUTCOMES) for row in counts if row.tool_version in alike)
        if rejections >= max(ENOUGH, _OFTEN * total):
            advice = _advice(subject, name, kind, rejections, max(total, rejections))
            yield Suggestion(advice | {"queries": _queries_of_advice(subject, name, kind, alike)})


def _queries_of_advice(subject: _Subject, name: str, kind: str, versions: list[int]) -> dict[str, Query]:
    of_versions = {"tool_version": ",".join(map(str, versions))}
    of_tool = subject.window.query | query_of_tool(subject.app.name, subject.key) | of_versions
    of_fault = {"field": name, "kind": kind, "finding": "fault", "outcome": _REJECTED_OUTCOMES}
    return {"calls": of_tool | of_fault, "of": of_tool}


def _remedy(subject: _Subject, name: str, kind: str) -> str:
    steps = tuple(0 if step == "*" else step for step in name.split("."))
    if kind == "missing":
        return f"In the description that your app sends, say that {name} is required, and where its value comes from."
    if kind == "extra":
        return (
            f"Models send {name}, which is not declared. Declare it, or name the right field in the tool's description."
        )
    expected = _expected(subject, steps)
    takes = f"what it takes ({expected})" if expected else "what it takes"
    return f"In the description of {name} that your app sends, say {takes}, with an example."


def _expected(subject: _Subject, steps: Path) -> str | None:
    schema = subject.rejected[0].schema if subject.rejected else b"null"
    try:
        with Budget(0.05):
            return expected_at(compiled(ToolSpec(subject.name, schema, subject.tool)).root, steps)
    except (OverBudget, RecursionError):
        return None


def _advice(subject: _Subject, name: str, kind: str, rejections: int, total: int) -> Json:
    advice = _remedy(subject, name, kind)
    what = {"missing": "missing", "extra": "sent, undeclared,"}.get(kind, f"wrong ({kind})")
    text = f"{name} is {what} in {rejections / total:.0%} of {total} {'answers' if subject.is_answer else 'calls'}."
    evidence = {"text": text, "calls": rejections, "of": total}
    shown = _shown(subject, f"{kind}-advice", name, advice, None) | {"evidence": evidence, "saved": None}
    if not subject.rejected:
        shown |= {"needs_values": True, "note": _NEEDS_VALUES}
    return shown


def _shown(subject: _Subject, kind: str, name: str, summary: str, change: Json | None, about: Any = None) -> Json:
    """`about` tells it from others for that field, whatever the tool's version."""
    place = {"app": subject.app.name, "tool": subject.name, "field": name, "kind": kind}
    digest = hashlib.sha256(json.dumps([place | {"tool": subject.key}, about]).encode()).hexdigest()[:16]
    in_file = subject.name in subject.app.tools and not subject.version
    note = "The tool is declared in a file: make the change there." if in_file and change else None
    return {
        "id": digest,
        **place,
        "answer": subject.is_answer,
        "tool_version": subject.version or None,
        "summary": summary,
        "change": change,
        "can_apply": bool(change) and not in_file,
        "needs_values": False,
        "note": note,
    }
