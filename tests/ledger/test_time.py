"""What the ledger forgets, and when."""

import time
from contextlib import closing
from decimal import Decimal

import pytest
from sqlalchemy import func, select

from proxy.core.model.claims import Charge, Claim, Need
from proxy.errors import ProxyError
from proxy.ledger import approvals
from proxy.ledger.ledger import Claimant, prune
from tests.support.money import DAILY, LARGE
from tool_registry.forms import read_tool
from tool_registry.storage import tables
from tool_registry.storage.database import Database

HOUR = 3600
RULE, LIMIT = read_tool({"name": "refund", "policy": {"rules": [LARGE], "limits": [DAILY]}}).conditions
NEEDS_A_YES = Claim([Need(0, "refund", "{}", RULE, True, is_broken=True, subject="key")])


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        opened.migrate()
        yield opened


@pytest.fixture
def at(monkeypatch):
    """Sets the clock to so many hours from now."""
    start = time.time()
    return lambda hours: monkeypatch.setattr(time, "time", lambda: start + hours * HOUR)


def take(database, claim):
    return Claimant(database, "shop", "request", expiry=10 * HOUR).take(claim).clearance


def costing(amount):
    return Claim([Need(0, "refund", "{}", LIMIT, True, Charge(LIMIT, LIMIT.test, "ann", Decimal(amount)))])


def decide(database, clearance, status):
    return approvals.decide(database, clearance.approvals[0, "key"].id, status, "ann", None, lambda app: True)


def test_a_limit_is_over_a_span_that_moves(database, at):
    granted = []
    for hours, amount in [(0, 300), (12, 200), (23.9, 1), (24.1, 301), (24.1, 300), (36.1, 200), (36.1, 1)]:
        at(hours)
        granted.append(take(database, costing(amount)).is_granted)
    assert granted == [True, True, False, False, True, True, False]


def test_nobody_decides_once_the_time_is_over(database, at):
    asked = take(database, NEEDS_A_YES)
    at(10.1)
    with pytest.raises(ProxyError, match="expired"):
        decide(database, asked, "approved")
    assert [approvals.page(database, None, status, 9, None)["total"] for status in ("waiting", "expired")] == [0, 1]


@pytest.mark.parametrize("status", ["approved", "refused"])
@pytest.mark.parametrize(("hours", "holds"), [(18.9, True), (19.1, False)])
def test_a_decision_holds_for_as_long_again(database, at, status, hours, holds):
    asked = take(database, NEEDS_A_YES)
    at(9)
    decide(database, asked, status)
    at(hours)
    assert take(database, NEEDS_A_YES).approvals[0, "key"].status == (status if holds else "waiting")


def test_only_so_many_may_wait(database, monkeypatch):
    monkeypatch.setattr(approvals, "MAX_WAITING", 2)
    claims = [Claim([NEEDS_A_YES.needs[0]._replace(subject=key)]) for key in "abca"]
    statuses = [one.status for claim in claims for one in take(database, claim).approvals.values()]
    assert statuses == ["waiting", "waiting", "unasked", "waiting"]


def test_pruning_takes_nothing_that_still_counts(database, at):
    take(database, NEEDS_A_YES)
    take(database, costing(1))
    left = []
    for hours in (33, 35, 30 * 24, 32 * 24):
        at(hours)
        prune(database, days=1)
        with database.read() as connection:
            kept = (tables.approvals, tables.limit_entries)
            left.append([connection.scalar(select(func.count()).select_from(table)) for table in kept])
    assert left == [[1, 1], [0, 1], [0, 1], [0, 0]]
