"""Requests for approval. Each is `waiting`, then `approved` or `refused`, and an approved one is `used` once."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Raw
from sqlalchemy import ColumnElement, Connection, Row, and_, func, insert, select, true, update

from proxy.core.model.claims import Approval, Claim, Need
from proxy.errors import ProxyError
from proxy.times import iso
from tool_registry.errors import NotFound
from tool_registry.storage.database import Database
from tool_registry.storage.tables import approvals as table

Status = Literal["waiting", "approved", "refused", "used", "expired"]

MAX_WAITING = 10_000
MAX_ARGUMENT_CHARACTERS = 256 * 1024
_IDS_AT_ONCE = 500
_WEAKEST_FIRST = ("waiting", "approved", "refused")


def standing(connection: Connection, app: str, needs: Sequence[Need], now: float) -> dict[tuple[int, str], Approval]:
    """By the needs' keys. A no stands for every copy of a call, and any other approval for the first that has none."""
    subjects = {need.subject for need in needs if need.subject}
    if not subjects:
        return {}
    query = select(table.c.subject, table.c.status, table.c.id, table.c.decided_by).where(table.c.subject.in_(subjects))
    query = query.where(table.c.app == app, table.c.expires_at > now, table.c.status != "used")
    on_record: defaultdict[str, list[Approval]] = defaultdict(list)
    for row in sorted(connection.execute(query), key=lambda row: (_WEAKEST_FIRST.index(row.status), row.id)):
        on_record[row.subject].append(Approval(row.status, row.id, row.decided_by))
    found = {}
    for need in needs:
        if left := on_record[need.subject]:
            found[need.key] = left[-1] if left[-1].status == "refused" else left.pop()
    return found


def have_room_for(connection: Connection, app: str, needs: Sequence[Need], now: float) -> bool:
    if any(len(need.arguments) > MAX_ARGUMENT_CHARACTERS for need in needs):
        return False
    waiting = connection.execute(select(func.count()).where(_are("waiting", now), table.c.app == app)).scalar_one()
    return waiting + len(needs) <= MAX_WAITING


def ask(
    connection: Connection, app: str, request_id: str, need: Need, among: Iterable[Need], claim: Claim, expiry: float
) -> Approval:
    """`among` are all the needs of the claim that a person has to decide."""
    details = {
        "tool": need.tool,
        "arguments_json": need.arguments,
        "caller_json": claim.caller,
        "policy": need.rule.policy,
        "rule": need.rule.name,
        "other_rules": [one.rule.name for one in among if one.position == need.position and one.rule != need.rule],
        "message": need.message,
        "detail": need.detail,
        "last_words": claim.last_words,
    }
    approval, now = Approval("waiting", f"apr_{secrets.token_hex(12)}"), time.time()
    row = {"id": approval.id, "app": app, "subject": need.subject, "status": "waiting", "request_id": request_id}
    # As JSON in ASCII, since a database takes no NUL and no half of a character.
    connection.execute(
        insert(table).values(**row, created_at=now, expires_at=now + expiry, details=json.dumps(details))
    )
    return approval


def close(connection: Connection, of_the_calls: Iterable[Approval], request_id: str, now: float) -> None:
    """The calls go out, with or without need of these. None may be left to let them through again."""
    if ids := [approval.id for approval in of_the_calls]:
        these = update(table).where(table.c.id.in_(ids))
        connection.execute(these.where(table.c.status == "waiting").values(expires_at=now))
        connection.execute(
            these.where(table.c.status == "approved").values(status="used", used_at=now, used_by=request_id)
        )


def decide(
    database: Database, id: str, status: Status, by: str, note: str | None, may_see: Callable[[str], bool]
) -> tuple[dict[str, Any], bool]:
    """The approval, and whether this was its first decision. The same one again changes nothing."""
    get(database, id, may_see)
    now = time.time()
    decision = {"status": status, "decided_at": now, "decided_by": by, "note": note}
    # A decision holds for as long as there was time to make it.
    lasts = now + (table.c.expires_at - table.c.created_at)
    with database.write() as connection:
        first = update(table).where(table.c.id == id, _are("waiting", now)).values(**decision, expires_at=lasts)
        is_first = connection.execute(first).rowcount == 1
        approval = _shown(connection.execute(select(table).where(table.c.id == id)).one(), now)
    if approval["decision"] is None:
        raise ProxyError(409, "approval_expired", f"it expired at {approval['expires_at']}, with no decision")
    if approval["decision"] != status:
        first_decision = f"{approval['decision']} by {approval['decided_by']} at {approval['decided_at']}"
        raise ProxyError(409, "already_decided", f"it was {first_decision}, and the first decision stands")
    return approval, is_first


def get(database: Database, id: str, may_see: Callable[[str], bool]) -> dict[str, Any]:
    with database.read() as connection:
        row = connection.execute(select(table).where(table.c.id == id)).first() if id.isprintable() else None
    if row is None or not may_see(row.app):
        raise NotFound("there is no such approval")
    return _shown(row, time.time())


def page(
    database: Database, app: str | None, status: Status | Literal["decided", "all"], limit: int, before: int | None
) -> dict[str, Any]:
    """The newest first. `next` is the `before` of the following page."""
    now = time.time()
    wanted = [_are(status, now), true() if app is None else table.c.app == app]
    query = select(table).where(*wanted, true() if before is None else table.c.number < before)
    with database.read() as connection:
        rows = connection.execute(query.order_by(table.c.number.desc()).limit(limit + 1)).all()
        total = connection.execute(select(func.count()).select_from(table).where(*wanted)).scalar_one()
    has_more = len(rows) > limit
    data = [_shown(row, now) for row in rows[:limit]]
    return {"data": data, "has_more": has_more, "next": rows[limit - 1].number if has_more else None, "total": total}


def decided_among(database: Database, ids: list[str]) -> dict[str, Approval]:
    found: dict[str, Approval] = {}
    decided = select(table.c.status, table.c.id, table.c.decided_by).where(table.c.status != "waiting")
    remaining = iter(ids)
    with database.read() as connection:
        while some := list(islice(remaining, _IDS_AT_ONCE)):
            found |= {row.id: Approval(*row) for row in connection.execute(decided.where(table.c.id.in_(some)))}
    return found


def waiting_by_app(database: Database) -> dict[str, int]:
    query = select(table.c.app, func.count()).where(_are("waiting", time.time())).group_by(table.c.app)
    with database.read() as connection:
        return dict(connection.execute(query).all())


def _are(status: str, now: float) -> ColumnElement[bool]:
    match status:
        case "all":
            return true()
        case "decided":
            return table.c.decided_at.is_not(None)
        case "expired":
            return and_(table.c.status.in_(("waiting", "approved")), table.c.expires_at <= now)
        case "waiting" | "approved":
            return and_(table.c.status == status, table.c.expires_at > now)
    return table.c.status == status


def _shown(row: Row[Any], now: float) -> dict[str, Any]:
    details = json.loads(row.details)
    has_lapsed = row.status in ("waiting", "approved") and row.expires_at <= now
    return {
        "id": row.id,
        "app": row.app,
        "status": "expired" if has_lapsed else row.status,
        "arguments": Raw(details["arguments_json"].encode(errors="replace")),
        "caller": Raw(details["caller_json"].encode()),
        **details,
        "request_id": row.request_id,
        "created_at": iso(row.created_at),
        "expires_at": iso(row.expires_at),
        "decision": {"waiting": None, "used": "approved"}.get(row.status, row.status),
        "decided_by": row.decided_by,
        "decided_at": row.decided_at and iso(row.decided_at),
        "note": row.note,
        "used_by": row.used_by,
        "used_at": row.used_at and iso(row.used_at),
    }
