"""How calls and turns ended, by time, app, tool, version, model and field. Read from the hourly sums.

Each row has the `query` that finds its calls. With that of a figure added, it finds that figure's.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Row, func

from proxy.journal import turn_stats
from proxy.journal.field_stats import FIELD_FIGURES, fields_of, share
from proxy.journal.groups import FAULT_ENDS, GROUPS, OUTCOMES, WOULD_BE
from proxy.journal.turn_stats import TurnStats
from proxy.journal.window import HOUR, Query, Window, named_by, query_of_tool
from proxy.times import iso
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts, schema_counts

_IN_SHADOW = tuple(f"shadow_{outcome}" for outcome in WOULD_BE)
_OF_WATCHED_CALLS = ("failed", "repeated", "retried", "unreported")
_AMOUNTS = (*OUTCOMES, *_IN_SHADOW, "watched", *_OF_WATCHED_CALLS, "retries", "retry_tokens", "retry_seconds")
_FIGURES = {
    **{outcome: {"outcome": outcome} for outcome in OUTCOMES},
    **{name: {"outcome": ",".join(outcomes)} for name, outcomes in GROUPS.items()},
    **{f"shadow_{outcome}": {"outcome": outcome, "mode": "shadow"} for outcome in WOULD_BE},
    **{name: {"result": name} for name in ("failed", "repeated")},
    **{name: {"retried": "true"} for name in ("retries", "retried")},
}

Json = dict[str, Any]
Groups = defaultdict[Any, Counter[str]]


def stats(database: Database, window: Window, max_fields: int = 200) -> Json:
    with database.read() as connection:
        hours = window.sums(connection, call_counts, ("hour",), (*OUTCOMES, *_IN_SHADOW))
        rows = window.sums(connection, call_counts, ("app", "tool", "tool_version", "model"), _AMOUNTS)
        faults = window.sums(connection, fault_counts, ("app", "tool", "field", "kind"), ("repaired", *FAULT_ENDS))
        span = (func.min(schema_counts.c.hour).label("first"), func.max(schema_counts.c.hour).label("last"))
        schemas = window.sums(connection, schema_counts, ("app", "tool", "schema_version"), _AMOUNTS, *span)
        turns = TurnStats(connection, window)
    query = window.query
    tools = _tools(rows, schemas, turns, query)
    fields = fields_of(faults, {key: tool["calls"] for key, tool in tools.items()}, query)
    worst_first = sorted(tools.values(), key=lambda tool: (-tool["rejected"], -tool["repaired"], tool["tool"]))
    totals = _summary(_grouped(rows, lambda row: None)[None])
    return {
        "since": iso(window.since),
        "totals": totals | {"turns": turns.of(("all",), {}), "query": query},
        "hours": [hour for row in sorted(hours) if (hour := _hour(row, query))["calls"]],
        "apps": _by("app", rows, turns, query),
        "tools": [tool for tool in worst_first if tool["calls"]],
        "uncalled_tools": [tool for tool in worst_first if not tool["calls"]],
        "models": _by("model", rows, turns, query),
        "fields": fields[:max_fields],
        "fields_total": len(fields),
        "figures": _FIGURES,
        "field_figures": FIELD_FIGURES,
        "turn_figures": turn_stats.FIGURES,
    }


def _hour(row: Row[Any], query: Query) -> Json:
    start, end = iso(row.hour * HOUR), iso((row.hour + 1) * HOUR)
    return {"hour": start, **_counts(row._asdict()), "query": query | {"since": start, "until": end}}


def _by(what: str, rows: Sequence[Row[Any]], turns: TurnStats, query: Query) -> list[Json]:
    groups = _grouped(rows, lambda row: getattr(row, what))
    listed = []
    for name in sorted({*groups, *(name for (name,) in turns.under(what))}):
        own = {what: name}
        listed.append({**own, **_summary(groups[name]), "turns": turns.of((what, name), own), "query": query | own})
    return sorted(listed, key=lambda row: -row["calls"])


def _tools(rows: Sequence[Row[Any]], schemas: Sequence[Row[Any]], turns: TurnStats, query: Query) -> dict[Any, Json]:
    # Under no name are the re-prompts of turns in which no call was tried.
    named = [row for row in rows if row.tool]
    groups = _grouped(named, lambda row: (row.app, row.tool))
    tools: dict[tuple[str, str], Json] = {}
    for app, key in {*groups, *turns.under("tool")}:
        name, is_answer = named_by(key)
        tools[app, key] = {"app": app, "tool": name, "answer": is_answer, **_summary(groups[app, key])} | {
            "turns": turns.of(("tool", app, key), {"app": app, "offered": name}),
            "query": query | query_of_tool(app, key),
            "versions": [],
            "schemas": [],
        }

    for (app, key, version), sums in sorted(_grouped(named, lambda row: (row.app, row.tool, row.tool_version)).items()):
        of_version = tools[app, key]["query"] | {"tool_version": str(version)}
        tools[app, key]["versions"].append({"version": version or None, **_summary(sums), "query": of_version})

    by_schema = _grouped(schemas, lambda row: (row.app, row.tool, row.schema_version))
    spans = {(row.app, row.tool, row.schema_version): (row.first, row.last) for row in schemas}
    offered = [key for key in turns.under("schema") if key[-1] and key not in spans]
    for app, key, version in [*sorted(spans, key=lambda key: (spans[key], key)), *sorted(offered)]:
        first, last = (
            (iso(hour * HOUR) for hour in spans[app, key, version]) if (app, key, version) in spans else (None, None)
        )
        of_turns = {"app": app, "offered": named_by(key)[0], "offered_version": version}
        tools[app, key]["schemas"].append(
            {
                "schema_version": version,
                "first_hour": first,
                "last_hour": last,
                **_summary(by_schema[app, key, version]),
            }
            | {"turns": turns.of(("schema", app, key, version), of_turns)}
            | {"query": tools[app, key]["query"] | {"schema_version": version}}
        )
    return tools


def _grouped(rows: Sequence[Row[Any]], key: Callable[[Row[Any]], Any]) -> Groups:
    groups: Groups = defaultdict(Counter)
    for row in rows:
        groups[key(row)].update({name: getattr(row, name) for name in _AMOUNTS})
    return groups


def _counts(sums: Any) -> dict[str, int]:
    counts = {outcome: int(sums[outcome]) for outcome in OUTCOMES}
    groups = {name: sum(counts.get(outcome, 0) for outcome in outcomes) for name, outcomes in GROUPS.items()}
    return {"calls": sum(counts.values()), **counts, **groups, **{name: int(sums[name]) for name in _IN_SHADOW}}


def _summary(sums: Counter[str]) -> Json:
    """What is not known is None, and never 0."""
    counts = _counts(sums)
    calls, seconds = counts["calls"], float(sums["retry_seconds"])
    tokens = int(sums["retry_tokens"]) or (None if sums["retries"] else 0)
    rates = {name: share(counts[name], calls) for name in (*OUTCOMES, *GROUPS)}
    is_known = sums["watched"] or not calls
    return {
        **counts,
        "watched": int(sums["watched"]),
        **{name: int(sums[name]) if is_known or sums[name] else None for name in _OF_WATCHED_CALLS},
        "retries": int(sums["retries"]),
        "retry_tokens": tokens,
        "retry_seconds": round(seconds, 3),
        "added_tokens_per_call": None if tokens is None else share(tokens, calls),
        "added_seconds_per_call": share(seconds, calls),
        "rates": rates,
        # A share is a rate, rounded. Rounding it again would turn 56 of 254 into 22.1%.
        "shares": {name: round(rate, 4) for name, rate in rates.items()},
    }
