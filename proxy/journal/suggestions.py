"""Finds, in the journal, changes that would save re-prompts. It changes nothing itself."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from sqlalchemy import Row

from proxy.config.settings import Settings
from proxy.journal.changes import change_for, field_of, merged
from proxy.journal.corrections import TODAY, Mistake, mistakes_in
from proxy.journal.rejections import REJECTED, RejectedCall, rejected_calls
from proxy.journal.stats import OUTCOMES, Window, sums
from proxy.repair.check import check
from proxy.repair.contract import ToolSpec, compiled
from proxy.repair.violations import expected_at
from tool_registry.apps import App
from tool_registry.budget import Budget, OverBudget
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool
from tool_registry.registry import Registry
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts
from tool_registry.tool import Tool, UnknownKeys

ENOUGH = 10
_OFTEN = 0.05
_MAX_TOOLS = 20
_CALLS_IN_ALL, _CALLS_PER_TOOL = 2000, 1000
_NEEDS_VALUES = "Run with --journal values to see what retries correct, and to get a change that can be applied."

Json = dict[str, Any]


@dataclass(frozen=True)
class Suggestion:
    """`document` is the tool as it would be after the change. Advice has none, and leaves out what `covers` names."""

    shown: Json
    document: Tool | None = None
    covers: tuple[str, ...] = ()


@dataclass
class _Evidence:
    spellings: Counter[str] = field(default_factory=Counter)
    corrections: Counter[str] = field(default_factory=Counter)
    calls: list[RejectedCall] = field(default_factory=list)


@dataclass(frozen=True)
class _Subject:
    """One tool of one app, with its newest rejected calls."""

    app: App
    name: str
    unknown_keys: UnknownKeys | None
    rejected: list[RejectedCall]

    @property
    def version(self) -> int:
        return self.app.tools[self.name].version if self.name in self.app.tools else 0

    @property
    def tool(self) -> Tool:
        registration = self.app.tools.get(self.name)
        return (
            registration.tool if registration else Tool.model_construct(name=self.name, parameters={"type": "object"})
        )


def suggestions(database: Database, registry: Registry, settings: Settings, window: Window) -> list[Suggestion]:
    with database.read() as connection:
        counts = sums(connection, call_counts, window, ("app", "tool", "tool_version"), OUTCOMES)
        keys = ("app", "tool", "tool_version", "field", "kind")
        faults = sums(connection, fault_counts, window, keys, ("reprompted", "lost", "invalid"))
        worst: Counter[tuple[str, str]] = Counter()
        for row in counts:
            if row.app in registry.apps:
                worst[row.app, row.tool] += int(sum(getattr(row, outcome) for outcome in REJECTED))
        chosen = [key for key, rejected in worst.most_common(_MAX_TOOLS) if rejected >= ENOUGH]
        subjects = []
        for app, name in ((registry.apps[app], name) for app, name in chosen):
            limit = min(_CALLS_IN_ALL // len(chosen), _CALLS_PER_TOOL)
            rejected = rejected_calls(connection, replace(window, app=app.name, tool=name), limit)
            subjects.append(_Subject(app, name, settings.of_app(app.settings).unknown_keys, rejected))
    totals = {_version_of(row): int(sum(getattr(row, outcome) for outcome in OUTCOMES)) for row in counts}
    found: list[Suggestion] = []
    for subject in subjects:
        changes = list(_changes(subject))
        covered = {name for change in changes for name in change.covers}
        current = (subject.app.name, subject.name, subject.version)
        found += changes
        for row in (row for row in faults if _version_of(row) == current and row.field and row.field not in covered):
            rejections, total = int(row.reprompted + row.lost + row.invalid), totals.get(current, 0)
            if rejections >= max(ENOUGH, _OFTEN * total):
                found.append(_advice(subject, row.field, row.kind, rejections, max(total, rejections)))
    return sorted(found, key=lambda s: (-(s.shown["saved"] or 0), -s.shown["evidence"]["calls"]))


def _version_of(row: Row[Any]) -> tuple[str, str, int]:
    return row.app, row.tool, row.tool_version


def _changes(subject: _Subject) -> Iterator[Suggestion]:
    gathered: defaultdict[Mistake, _Evidence] = defaultdict(_Evidence)
    for call in subject.rejected:
        for mistake, correction in dict.fromkeys(mistakes_in(call)):
            evidence = gathered[mistake.folded]
            evidence.spellings[mistake.wrote] += 1
            evidence.calls += [] if evidence.calls and evidence.calls[-1] is call else [call]
            if correction is not None:
                evidence.corrections[correction] += 1
    for folded, evidence in gathered.items():
        if len(evidence.corrections) == 1 and evidence.corrections.total() >= ENOUGH and "" not in evidence.corrections:
            mistake = folded._replace(wrote=evidence.spellings.most_common(1)[0][0])
            if suggestion := _change(subject, mistake, next(iter(evidence.corrections)), evidence):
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
    if changed.document() == tool.document():
        return None

    @cache
    def passes(raw: str, untyped: frozenset[str], schema: bytes) -> bool:
        try:
            with Budget(0.05):
                return not check(raw, ToolSpec(subject.name, schema, changed, subject.unknown_keys), untyped).faults
        except (OverBudget, RecursionError):
            return False

    agreeing, wrote = evidence.corrections.total(), json.dumps(mistake.wrote, ensure_ascii=False)
    summary = {
        "value-alias": f"Read {wrote} as {correction} in {name}.",
        "key-alias": f"Read the key {wrote} as {name}.",
        "default": f"Give {name} the default {'today’s date' if correction == TODAY else correction}.",
    }[mistake.kind]
    shown = _shown(subject, mistake.kind, name, summary, change) | {
        "evidence": {
            "text": f"{agreeing} retries made this very correction, and none made another.",
            "calls": len(evidence.calls),
            "corrections": agreeing,
            "examined": len(subject.rejected),
            "examples": [call.request_id for call in evidence.calls[:5]],
        },
        "saved": sum(call.retries for call in evidence.calls if passes(call.raw, call.untyped, call.schema)),
    }
    return Suggestion(shown, changed, covers=(name, f"{mistake.field}.{mistake.wrote}".removeprefix(".")))


def _advice(subject: _Subject, name: str, kind: str, rejections: int, total: int) -> Suggestion:
    schema = subject.rejected[0].schema if subject.rejected else b"null"
    steps = tuple(0 if step == "*" else step for step in name.split("."))
    try:
        with Budget(0.05):
            expected = expected_at(compiled(ToolSpec(subject.name, schema, subject.tool)).root, steps)
    except (OverBudget, RecursionError):
        expected = ""
    takes = f"what it takes ({expected})" if expected else "what it takes"
    if kind == "missing" and not subject.tool.policy.holds_critical(steps):
        advice = f"If one value is usually right for {name}, make it the default. If not, describe it as required."
    elif kind == "extra":
        advice = (
            f"Models send {name}, which is not declared. Declare it, or name the right field in the tool's description."
        )
    else:
        advice = f"In the description of {name} that your app sends, say {takes}, with an example."
    what = {"missing": "missing", "extra": "sent, undeclared,"}.get(kind, f"wrong ({kind})")
    evidence = {"text": f"{name} is {what} in {rejections / total:.0%} of {total} calls.", "calls": rejections}
    shown = _shown(subject, f"{kind}-advice", name, advice, None) | {"evidence": evidence, "saved": None}
    return Suggestion(shown | ({} if subject.rejected else {"needs_values": True, "note": _NEEDS_VALUES}))


def _shown(subject: _Subject, kind: str, name: str, summary: str, change: Json | None) -> Json:
    place = {"app": subject.app.name, "tool": subject.name, "field": name, "kind": kind}
    digest = hashlib.sha256(json.dumps([place, change]).encode()).hexdigest()[:16]
    in_file = subject.name in subject.app.tools and not subject.version
    note = "The tool is declared in a file: make the change there." if in_file and change else None
    return {
        "id": digest,
        **place,
        "tool_version": subject.version or None,
        "summary": summary,
        "change": change,
        "can_apply": bool(change) and not in_file,
        "needs_values": False,
        "note": note,
    }
