"""How often each field was wrong, in whatever way."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Row

from proxy.journal.groups import FAULT_ENDS, OVERLAP, REJECTED
from proxy.journal.window import Query, named_by, query_of_tool

FIELD_FIGURES = {
    "repaired": {"finding": "repair"},
    **{end: {"finding": "fault", "outcome": ",".join(outcomes)} for end, outcomes in FAULT_ENDS.items()},
    "rejected": {"finding": "fault", "outcome": ",".join(REJECTED)},
}

Json = dict[str, Any]


def fields_of(rows: Sequence[Row[Any]], calls: Mapping[tuple[str, str], int], query: Query) -> list[Json]:
    """Worst first. `kind` is a field's worst, and `kinds` has the figures of each."""
    by_field = defaultdict(list)
    for row in rows:
        by_field[row.app, row.tool, row.field].append(row)
    fields = []
    for (app, key, field), own in sorted(by_field.items()):
        of_tool, of_field = calls.get((app, key), 0), query | query_of_tool(app, key) | {"field": field}
        kinds = [
            {"kind": row.kind, **_figures([row], of_tool), "query": of_field | {"kind": row.kind}}
            for row in sorted(own)
            if row.kind != OVERLAP
        ]
        kinds.sort(key=_worst_first)
        name, is_answer = named_by(key)
        place = {"app": app, "tool": name, "answer": is_answer, "field": field, "kind": kinds[0]["kind"]}
        fields.append({**place, **_figures(own, of_tool), "kinds": kinds, "query": of_field})
    return sorted(fields, key=_worst_first)


def share(part: float, whole: int) -> float:
    return part / whole if whole else 0.0


def _figures(rows: Sequence[Row[Any]], calls_of_tool: int) -> Json:
    ends = {name: int(sum(getattr(row, name) for row in rows)) for name in ("repaired", *FAULT_ENDS)}
    calls = sum(ends.values())
    rate = share(calls, calls_of_tool)
    return {"calls": calls, "rate": rate, "share": round(rate, 4), **ends, "rejected": calls - ends["repaired"]}


def _worst_first(row: Json) -> tuple[int, int]:
    return -row["rejected"], -row["calls"]
