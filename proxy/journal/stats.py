"""How calls ended, by time, tool, version, model and field. Read from the hourly sums.

Each row has the `query` that finds its calls. With that of a figure added, it finds that figure's.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Row

from proxy.journal.groups import FAULT_ENDS, GROUPS, OUTCOMES, REJECTED
from proxy.journal.window import HOUR, Query, Window, named_by, query_of_tool
from proxy.times import iso
from tool_registry.storage.database import Database
from tool_registry.storage.tables import call_counts, fault_counts

_AMOUNTS = (*OUTCOMES, "retries", "retry_tokens", "retry_seconds")
# A share is a rate, rounded. Rounding it again would turn 56 of 254 into 22.1%.
_PLACES = 4
_FIGURES = {
    **{outcome: {"outcome": outcome} for outcome in OUTCOMES},
    **{name: {"outcome": ",".join(outcomes)} for name, outcomes in GROUPS.items()},
    "retries": {"retried": "true"},
}
_FIELD_FIGURES = {
    "repaired": {"finding": "repair"},
    **{end: {"finding": "fault", "outcome": ",".join(outcomes)} for end, outcomes in FAULT_ENDS.items()},
    "rejected": {"finding": "fault", "outcome": ",".join(REJECTED)},
}

Json = dict[str, Any]


def stats(database: Database, window: Window, max_fields: int = 200) -> Json:
    with database.read() as connection:
        hours = window.sums(connection, call_counts, ("hour",), OUTCOMES)
        rows = window.sums(connection, call_counts, ("app", "tool", "tool_version", "model"), _AMOUNTS)
        faults = window.sums(connection, fault_counts, ("app", "tool", "field", "kind"), ("repaired", *FAULT_ENDS))
    query = window.query
    tools = _tools(rows, query)
    fields = [_field(row, tools.get((row.app, row.tool), {}).get("calls", 0), query) for row in faults]
    return {
        "since": iso(window.since),
        "totals": (_grouped(rows, lambda row: None).get(None) or _summary(Counter())) | {"query": query},
        "hours": [_hour(row, query) for row in sorted(hours)],
        "tools": sorted(tools.values(), key=lambda tool: (-tool["rejected"], -tool["repaired"], tool["tool"])),
        "models": sorted(_models(rows, query), key=lambda model: -model["calls"]),
        "fields": sorted(fields, key=lambda field: (-field["rejected"], -field["calls"]))[:max_fields],
        "fields_total": len(fields),
        "figures": _FIGURES,
        "field_figures": _FIELD_FIGURES,
    }


def _hour(row: Row[Any], query: Query) -> Json:
    start, end = iso(row.hour * HOUR), iso((row.hour + 1) * HOUR)
    return {"hour": start, **_counts(row._asdict()), "query": query | {"since": start, "until": end}}


def _tools(rows: Sequence[Row[Any]], query: Query) -> dict[tuple[str, str], Json]:
    tools = {
        key: {**_place(*key), **summary, "query": query | query_of_tool(*key), "versions": []}
        for key, summary in _grouped(rows, lambda row: (row.app, row.tool)).items()
    }
    by_version = _grouped(rows, lambda row: (row.app, row.tool, row.tool_version))
    for (app, key, version), summary in sorted(by_version.items()):
        tool = tools[app, key]
        of_version = tool["query"] | {"tool_version": str(version)}
        tool["versions"].append({"version": version or None, **summary, "query": of_version})
    return tools


def _models(rows: Sequence[Row[Any]], query: Query) -> list[Json]:
    by_model = _grouped(rows, lambda row: row.model)
    return [{"model": model, **summary, "query": query | {"model": model}} for model, summary in by_model.items()]


def _place(app: str, key: str) -> Json:
    name, is_answer = named_by(key)
    return {"app": app, "tool": name, "answer": is_answer}


def _grouped(rows: Sequence[Row[Any]], key: Callable[[Row[Any]], Any]) -> dict[Any, Json]:
    groups: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for row in rows:
        groups[key(row)].update(dict(zip(_AMOUNTS, row[-len(_AMOUNTS) :], strict=True)))
    return {name: _summary(counts) for name, counts in groups.items()}


def _counts(sums: Any) -> dict[str, int]:
    counts = {outcome: int(sums[outcome]) for outcome in OUTCOMES}
    groups = {name: sum(counts.get(outcome, 0) for outcome in outcomes) for name, outcomes in GROUPS.items()}
    return {"calls": sum(counts.values()), **counts, **groups}


def _summary(sums: Counter[str]) -> Json:
    counts = _counts(sums)
    calls, tokens, seconds = counts["calls"], int(sums["retry_tokens"]), float(sums["retry_seconds"])
    rates = {name: _share(counts[name], calls) for name in (*OUTCOMES, *GROUPS)}
    return {
        **counts,
        "retries": int(sums["retries"]),
        "retry_tokens": tokens,
        "retry_seconds": round(seconds, 3),
        "added_tokens_per_call": _share(tokens, calls),
        "added_seconds_per_call": _share(seconds, calls),
        "rates": rates,
        "shares": {name: round(rate, _PLACES) for name, rate in rates.items()},
    }


def _field(row: Row[Any], calls_of_tool: int, query: Query) -> Json:
    ends = {name: int(getattr(row, name)) for name in FAULT_ENDS}
    rejected = sum(ends.values())
    calls = rejected + int(row.repaired)
    place = {"field": row.field, "kind": row.kind}
    return {
        **_place(row.app, row.tool),
        **place,
        "calls": calls,
        "rate": _share(calls, calls_of_tool),
        "share": round(_share(calls, calls_of_tool), _PLACES),
        "repaired": int(row.repaired),
        **ends,
        "rejected": rejected,
        "query": query | query_of_tool(row.app, row.tool) | place,
    }


def _share(part: float, whole: int) -> float:
    return part / whole if whole else 0.0
