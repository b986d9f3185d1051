"""Two replicas of two workers each, on either database, with `kill -9` in between."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support.money import DAILY, LARGE, SCHEMALESS, as_caller, decide, used, waiting
from tests.support.script import Says
from tests.support.server import App, eventually, trusted
from tests.support.shop import TOOLS, refund
from tests.support.tools import chat_request


# Replicas contend for the database as workers do, and each further worker takes seconds to start.
@pytest.fixture(params=[1, pytest.param(2, marks=pytest.mark.thorough)], ids=["1 worker", "2 workers"])
def replica(request, start, database_url):
    return lambda: App(start("--database", database_url, "--workers", request.param), "shop")


def kill(app):
    parent = psutil.Process(app.server.process.pid)
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def is_paid(app):
    """On a connection of its own, so that any worker may take it. None if that was cut."""
    url, body = f"{app.url}/v1/chat/completions", chat_request(*TOOLS)
    try:
        response = httpx.post(url, json=body, headers=as_caller("ann"), timeout=90, trust_env=False, verify=trusted())
    except httpx.TransportError:
        return None
    return "tool_calls" in response.raise_for_status().json()["choices"][0]["message"]


def twenty_at_once(*apps):
    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(is_paid, apps * (20 // len(apps))))


def test_twenty_payments_at_once_never_pass_a_limit(replica, provider):
    provider.improvise = lambda _: Says(refund(40))
    one, other = replica(), replica()
    one.register(SCHEMALESS, limits=[DAILY])
    assert (twenty_at_once(one, other).count(True), used(one)) == (12, {("daily", "ann"): 480})

    # Room for eleven more, and the kill comes while they are being paid.
    one.register(SCHEMALESS, limits=[DAILY | {"max": 920}])
    with ThreadPoolExecutor() as pool:
        paying = pool.submit(twenty_at_once, one)
        eventually(lambda: used(other)["daily", "ann"] > 480)
        kill(one)
    kill(other)
    # Only now, since a commit that the kill caught in its last step may show no sooner.
    again = replica()
    counted = used(again)["daily", "ann"]
    assert 480 + 40 * paying.result().count(True) <= counted <= 920
    assert (counted + 40 * twenty_at_once(again).count(True), used(again)) == (920, {("daily", "ann"): 920})


def test_an_approval_outlasts_a_kill_and_is_used_once(replica, provider):
    provider.improvise = lambda _: Says(refund(900))
    one = replica()
    one.configure(approval_wait=0)
    one.register(SCHEMALESS, rules=[LARGE])
    assert twenty_at_once(one) == [False] * 20
    (approval,) = waiting(one)
    decide(one, approval).raise_for_status()
    kill(one)

    one, other = replica(), replica()
    one.configure(approval_wait=0)
    assert twenty_at_once(one, other).count(True) == 1
    kill(one)
    assert twenty_at_once(other) == [False] * 20

    # A decision on one replica wakes those who wait on another, and only one of them goes on.
    one = replica()
    one.configure(approval_wait=600)
    asked = len(provider.requests)
    with ThreadPoolExecutor() as pool:
        paying = pool.submit(twenty_at_once, one)
        eventually(lambda: len(provider.requests) == asked + 20)
        for verb in ("approve", "refuse"):
            decide(other, *waiting(other), verb).raise_for_status()
        assert sorted(paying.result()) == [False] * 19 + [True]
