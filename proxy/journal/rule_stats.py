"""How each rule fared, and which registered tools and rules no call has met."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row

from proxy.journal.rule_marks import RESULTS
from proxy.journal.stats import Json
from proxy.journal.window import Window, named_by
from tool_registry.apps import App
from tool_registry.catalog import Catalog
from tool_registry.registry import Registry
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, rule_counts

_FIGURES = {result: {"rule_result": result} for result in RESULTS}


def rule_stats(database: Database, registry: Registry, window: Window) -> Json:
    """In both lists, `tool` is the name that the policy is registered under."""
    with database.read() as connection:
        rows = window.sums(connection, rule_counts, ("app", "policy", "rule"), RESULTS)
        called = window.sums(connection, call_counts, ("app", "tool"), ())
    rules = [_rule(row, window) for row in sorted(rows)]
    names: defaultdict[str, set[str]] = defaultdict(set)
    for row in called:
        names[row.app].add(named_by(row.tool)[0])
    applied = {(row.app, row.policy, row.rule) for row in rows}
    unmatched = [found for app in _apps_in(window, registry) for found in _never_matched(app, names[app.name], applied)]
    return {"rules": rules, "rule_figures": _FIGURES, "never_matched": unmatched}


def _rule(row: Row[Any], window: Window) -> Json:
    counts = {name: int(getattr(row, name)) for name in RESULTS}
    query = window.query | {"app": row.app, "policy": row.policy, "rule": row.rule}
    return {"app": row.app, "tool": row.policy, "rule": row.rule, **counts, "query": query}


def _apps_in(window: Window, registry: Registry) -> list[App]:
    """The calls of one tool or model don't tell what never matched."""
    if window.tool or window.model:
        return []
    return [app for app in registry.apps.values() if window.app in (None, app.name)]


def _never_matched(app: App, called: set[str], applied: set[tuple[str, str, str]]) -> Iterator[Json]:
    matched = _registrations_for(called, Catalog(app.tools)) | {
        policy for name, policy, _ in applied if name == app.name
    }
    for name, registration in sorted(app.tools.items()):
        if name not in matched:
            yield {"app": app.name, "tool": name, "rule": None}
            continue
        for condition in registration.tool.conditions:
            if (app.name, name, condition.name) not in applied:
                yield {"app": app.name, "tool": name, "rule": condition.name}


def _registrations_for(called: set[str], catalog: Catalog) -> set[str]:
    # The journal names a tool with its namespace, and a registration need not.
    spellings = called | {name.rpartition(".")[2] for name in called}
    return spellings.union(*map(catalog.matching, spellings))
