"""One entry for each delivered call and each thing that a limit adds up. Amounts are exact, and so are text."""

import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from proxy.core.model.claims import Charge, Claim, entries_of
from proxy.core.model.excerpts import printable
from proxy.times import iso
from tool_registry.apps import App
from tool_registry.conditions import Condition
from tool_registry.errors import NotFound
from tool_registry.policy import Limit
from tool_registry.storage.database import Database
from tool_registry.storage.tables import limit_entries as table
from tool_registry.values import EXACT, Number

# So that a limit which is made longer, up to a month, counts what went before.
_KEPT_AT_LEAST = 31 * 86400


def account_of(app: str, charge: Charge) -> str:
    return _digest(app, *charge.account)


def used(connection: Connection, app: str, charge: Charge, now: float) -> Decimal:
    of_account = table.c.account == account_of(app, charge)
    query = select(table.c.amount, func.count()).where(of_account, *_counting(charge.limit, now))
    total = Decimal()
    for amount, times in connection.execute(query.group_by(table.c.amount)):
        total = EXACT.fma(Decimal(amount), times, total)
    return total


def enter(connection: Connection, app: str, request_id: str, claim: Claim, now: float) -> None:
    rows = [
        {
            "app": app,
            "meter": _digest(app, charge.rule.policy, charge.limit.measure),
            "account": account_of(app, charge),
            "policy": charge.rule.policy,
            "per": printable(charge.per),
            "amount": str(charge.amount),
            "tool": printable(need.tool),
            "request_id": request_id,
            "at": now,
            "kept_until": now + max(charge.limit.seconds, _KEPT_AT_LEAST),
        }
        for need, charge in entries_of(claim)
    ]
    if rows:
        connection.execute(insert(table), rows)


def usage(database: Database, apps: Iterable[App], per: str | None, most: int) -> list[dict[str, Any]]:
    """Each registered limit, with the `most` fullest of its shares."""
    now, found = time.time(), []
    for app, rule, limit in _limits_of(apps):
        groups = (table.c.account, table.c.per, table.c.amount)
        query = select(*groups, func.count()).where(*_of_limit(app, rule, limit, per), *_counting(limit, now))
        totals: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
        counts: Counter[str] = Counter()
        with database.read() as connection:
            for account, whose, amount, times in connection.execute(query.group_by(*groups)):
                totals[account, whose] = EXACT.fma(Decimal(amount), times, totals[account, whose])
                counts[account] += times

        shares = []
        for (account, whose), total in sorted(totals.items(), key=lambda share: (-share[1], share[0][1]))[:most]:
            left = max(EXACT.subtract(limit.ceiling, total), Decimal())
            shares.append({"per": whose, "used": _number(total), "left": _number(left), "entries": counts[account]})
        terms = limit.model_dump(include={"sum", "per", "within", "max", "on_fail"})
        found.append(
            {
                "app": app,
                "policy": rule.policy,
                "limit": rule.name,
                **terms,
                "shares": shares,
                "shares_total": len(totals),
            }
        )
    return found


def entries(
    database: Database, app: App, policy: str, name: str, per: str | None, most: int, before: int | None
) -> dict[str, Any]:
    """Those within one limit's span, released ones too. The newest first."""
    named = {(rule.policy, rule.name): (rule, limit) for _, rule, limit in _limits_of([app])}
    if (policy, name) not in named:
        raise NotFound(f"the policy {policy!r} has no limit {name!r}")
    rule, limit = named[policy, name]
    query = select(table).where(*_of_limit(app.name, rule, limit, per), table.c.at > time.time() - limit.seconds)
    if before is not None:
        query = query.where(table.c.id < before)
    with database.read() as connection:
        rows = connection.execute(query.order_by(table.c.id.desc()).limit(most + 1)).all()
    has_more = len(rows) > most
    return {
        "data": list(map(_shown, rows[:most])),
        "has_more": has_more,
        "next": rows[most - 1].id if has_more else None,
    }


def release(database: Database, id: int, by: str, may_see: Callable[[str], bool]) -> dict[str, Any]:
    """It stays on record, and no longer counts."""
    this = table.c.id == id
    with database.read() as connection:
        app = connection.scalar(select(table.c.app).where(this))
    if app is None or not may_see(app):
        raise NotFound("there is no such entry")
    with database.write() as connection:
        first = update(table).where(this, table.c.released_at.is_(None))
        connection.execute(first.values(released_at=time.time(), released_by=by))
        row = connection.execute(select(table).where(this)).first()
    if row is None:
        raise NotFound("there is no such entry")
    return _shown(row)


def _limits_of(apps: Iterable[App]) -> Iterator[tuple[str, Condition, Limit]]:
    for app in apps:
        for _, entry in sorted(app.tools.items()):
            yield from ((app.name, rule, rule.test) for rule in entry.tool.conditions if isinstance(rule.test, Limit))


def _of_limit(app: str, rule: Condition, limit: Limit, per: str | None) -> list[ColumnElement[bool]]:
    of_meter = table.c.meter == _digest(app, rule.policy, limit.measure)
    return [of_meter] if per is None else [of_meter, table.c.per == per]


def _counting(limit: Limit, now: float) -> list[ColumnElement[bool]]:
    return [table.c.at > now - limit.seconds, table.c.released_at.is_(None)]


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _number(amount: Decimal) -> Number:
    return Number(format(amount, "f"))


def _shown(row: Row[Any]) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "app", "policy", "per", "tool", "request_id")},
        "amount": _number(Decimal(row.amount)),
        "time": iso(row.at),
        "released_by": row.released_by,
        "released_at": row.released_at and iso(row.released_at),
    }
