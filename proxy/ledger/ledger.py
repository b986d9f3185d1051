"""Grants a claim, in one transaction: all of its limits have room and all of its approvals are there, or none."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import delete, update

from proxy.core.model.claims import Approval, Claim, Clearance, Need, unmet_needs
from proxy.ledger import approvals, limits
from tool_registry.storage import tables
from tool_registry.storage.database import Database


class Taken(NamedTuple):
    clearance: Clearance
    newly_asked: list[Need]


class Claimant(NamedTuple):
    """One request. An approval that it asks for may be decided for `expiry` seconds."""

    database: Database
    app: str
    request_id: str
    expiry: float = 0

    def take(self, claim: Claim, decided: Mapping[tuple[int, str], Approval] | None = None) -> Taken:
        """Blocks. Asks for the approvals that are lacking, unless they are `decided` elsewhere."""
        accounts = [limits.account_of(self.app, charge) for charge in claim.charges]
        subjects = [need.subject for need in claim.needs if need.subject]
        with self.database.write() as connection:
            self.database.lock(connection, accounts + subjects)
            # Only now, or an entry that was made while we waited for the lock could seem to lie ahead.
            now = time.time()
            unmet = unmet_needs(claim, lambda charge: limits.used(connection, self.app, charge, now))
            # A limit may have got room while a person was asked about it. Their answer stands all the same.
            answered = set(decided or ()) - {need.key for need in unmet}
            unmet += [need for need in claim.needs if need.key in answered]
            wanted = {need.key: need for need in Clearance(unmet, {}).to_approve}

            if decided is None:
                neediest_first = sorted(claim.needs, key=lambda need: need.key not in wanted)
                on_record = approvals.standing(connection, self.app, neediest_first, now)
                # A need that is met anyway is not kept waiting by what is on record. A no stops it all the same.
                found = {key: one for key, one in on_record.items() if key in wanted or one.status != "waiting"}
                lacking = [need for key, need in wanted.items() if key not in found]
            else:
                on_record, lacking = {}, []
                found = {key: decided.get(key, Approval("waiting")) for key in wanted}

            newly_asked = []
            if lacking and all(approval.status != "refused" for approval in found.values()):
                if approvals.have_room_for(connection, self.app, lacking, now):
                    newly_asked = lacking
                else:
                    found |= {need.key: Approval("unasked") for need in lacking}
            for need in newly_asked:
                found[need.key] = approvals.ask(
                    connection, self.app, self.request_id, need, wanted.values(), claim, self.expiry
                )

            clearance = Clearance(unmet, found)
            if clearance.is_granted:
                approvals.close(connection, on_record.values(), self.request_id, now)
                limits.enter(connection, self.app, self.request_id, claim, now)
        return Taken(clearance, newly_asked)

    def give_back(self) -> None:
        """Blocks. For a request whose calls did not go out after all."""
        entries, asked = tables.limit_entries, tables.approvals
        with self.database.write() as connection:
            connection.execute(delete(entries).where(entries.c.request_id == self.request_id))
            unused = {"status": "approved", "used_at": None, "used_by": None}
            connection.execute(update(asked).where(asked.c.used_by == self.request_id).values(unused))


def prune(database: Database, days: float | None) -> None:
    """An approval stays on record for `days` after its time is over. With none, approvals are left alone."""
    now = time.time()
    with database.write() as connection:
        if days is not None:
            connection.execute(delete(tables.approvals).where(tables.approvals.c.expires_at < now - days * 86400))
        connection.execute(delete(tables.limit_entries).where(tables.limit_entries.c.kept_until < now))
