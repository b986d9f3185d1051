"""How turns ended: for an app, a model, or the tools that they offered."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, select

from proxy.journal.turn_marks import FLAGS, RESULTS
from proxy.journal.window import Query, Window
from proxy.turns import WITHOUT_A_CALL
from tool_registry.storage.tables import tool_sets, turn_counts

_AMOUNTS = ("turns", "stopped_short", "reprompted", "reprompts", "recovered")
_COUNTED = (*_AMOUNTS, *(result.replace("-", "_") for result in RESULTS))
FIGURES = {
    **{name.replace("-", "_"): {"turn": name} for name in (*RESULTS, *FLAGS)},
    "no_call": {"turn": ",".join(WITHOUT_A_CALL)},
    "reprompts": {"turn": "reprompted"},
}

Key = tuple[str, ...]


class TurnStats:
    """Its keys begin with `all`, `app`, `model`, `tool` or `schema`, and go on with the names."""

    def __init__(self, connection: Connection, window: Window) -> None:
        self._query = {name: value for name, value in window.query.items() if name not in ("tool", "answer")}
        self._query |= {"turn": "any"} | ({"offered": window.tool} if window.tool else {})
        self.sums: defaultdict[Key, Counter[str]] = defaultdict(Counter)
        rows = (
            []
            if window.answer
            else window.sums(connection, turn_counts, ("app", "model", "tool_set", "result"), _AMOUNTS)
        )
        members = members_of(connection, {row.tool_set for row in rows})

        by_set: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for row in rows:
            if window.tool is None or window.tool in members.get(row.tool_set, ()):
                counts = {name: int(getattr(row, name)) for name in _AMOUNTS}
                counts[row.result.replace("-", "_")] = counts["turns"]
                for key in (("all",), ("app", row.app), ("model", row.model)):
                    self.sums[key].update(counts)
                by_set[row.app, row.tool_set].update(counts)
        for (app, digest), of_set in by_set.items():
            for tool, version in members.get(digest, {}).items():
                if window.tool in (None, tool):
                    self.sums["tool", app, tool].update(of_set)
                    self.sums["schema", app, tool, version].update(of_set)

    def under(self, kind: str) -> list[Key]:
        return [key[1:] for key in self.sums if key[0] == kind]

    def of(self, key: Key, query: Query) -> dict[str, Any] | None:
        """None if no turn is known, as in a journal of an earlier release."""
        if key not in self.sums:
            return None
        counts = {name: self.sums[key][name] for name in _COUNTED}
        return counts | {"no_call": sum(counts[name] for name in WITHOUT_A_CALL), "query": self._query | query}


def members_of(connection: Connection, digests: Collection[str] | None = None) -> dict[str, dict[str, str]]:
    """For each set of tools, their names and the versions of their schemas."""
    rows = connection.execute(select(tool_sets.c.digest, tool_sets.c.members))
    return {row.digest: json.loads(row.members) for row in rows if digests is None or row.digest in digests}
