"""From a checked reply, through a real ledger, to what the app gets."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from threading import Barrier, BrokenBarrierError

import pytest

import toolmend
from proxy.core.decide.decide import conclude, decide
from proxy.core.model.choice import Choice
from proxy.errors import ProxyError
from proxy.ledger import approvals, limits
from proxy.ledger.ledger import Claimant, prune
from tests.support.money import DAILY, LARGE
from tests.support.script import Call
from tests.support.shop import policy, refund
from tests.support.steps import checked
from tool_registry.errors import NotFound
from tool_registry.storage.database import Database

LIFTABLE = DAILY | {"on_fail": "approve"}


class Desk:
    def __init__(self, database):
        self.database, self.policies = database, []
        self._requests = count(1)

    def pay(self, *calls, user="ann", app="shop"):
        """The amounts that the app gets, or why it gets none. A call may be given as its amount."""
        calls = [made if isinstance(made, Call) else refund(made) for made in calls]
        turn, context = checked(self.policies, *calls, caller={"user": user})
        asked = decide(choice := Choice.of(turn), context)
        taken = Claimant(self.database, app, f"request-{next(self._requests)}", expiry=3600).take(asked.claim)
        final = conclude(choice, context, asked, taken.clearance)
        return [json.loads(made.arguments)["amount"] for made in final.reply.calls] or final.ending

    def waiting(self):
        """The oldest first."""
        return [one["id"] for one in reversed(approvals.page(self.database, None, "waiting", 99, None)["data"])]

    def say(self, *statuses):
        for id, status in zip(self.waiting(), statuses, strict=False):
            approvals.decide(self.database, id, status, "manager", None, lambda app: True)


def opened(url):
    with closing(Database(url)) as database:
        database.migrate()
        yield Desk(database)


@pytest.fixture
def desk(tmp_path):
    yield from opened(f"sqlite:///{tmp_path}/ledger.db")


@pytest.fixture
def any_desk(database_url):
    yield from opened(database_url)


def test_a_yes_is_used_once_and_only_by_its_own_call(desk):
    desk.policies = [policy(LARGE) | {"match": ["wire"]}]
    assert [desk.pay(900), desk.pay(800)] == ["held", "held"]
    desk.say("approved")
    others = [desk.pay(800), desk.pay(900, user="bob"), desk.pay(900, app="bank"), desk.pay(refund(900, "B"))]
    others += [desk.pay(Call(name, refund(900).arguments)) for name in ("wire", "bank.refund")]
    others += [desk.pay(Call("refund", '{"order_id": "A-17", "amount": 900.00000000000000000000000000001}'))]
    assert (others, desk.pay(900), desk.pay(900)) == (["held"] * 7, [900], "held")


@pytest.mark.parametrize(
    "later",
    [policy(LARGE | {"check": "args.amount <= 5"}), policy(LARGE, name="money") | {"match": ["refund"]}],
    ids=["rewritten", "another policy's"],
)
def test_a_yes_lifts_only_the_rule_that_it_was_about(desk, later):
    desk.policies = [policy(LARGE)]
    desk.pay(900)
    desk.say("approved")
    desk.policies = [later]
    assert desk.pay(900) == "held"


@pytest.mark.parametrize(
    ("statuses", "got"),
    [
        (["approved"], "held"),
        (["approved", "approved"], [900, 900]),
        (["approved", "refused"], "denied"),
        (["refused", "approved"], "denied"),
    ],
)
def test_each_copy_of_a_call_needs_its_own_yes(desk, statuses, got):
    desk.policies = [policy(LARGE)]
    desk.pay(900, 900)
    desk.say(*statuses)
    assert desk.pay(900, 900) == got


@pytest.mark.parametrize("statuses", [["approved", "refused"], ["refused", "approved"]], ids=" then ".join)
def test_a_no_outweighs_a_yes_to_the_same_call(desk, statuses):
    desk.policies = [policy(LARGE)]
    # Several times, since ids are random and must have no say.
    for amount in range(900, 908):
        desk.pay(amount, amount)
        desk.say(*statuses)
        assert desk.pay(amount) == "denied"


@pytest.mark.parametrize(
    ("statuses", "got"), [([], [100]), (["approved"], [100]), (["refused"], "denied")], ids=["none", "yes", "no"]
)
def test_a_decision_is_about_the_call_even_once_the_limit_has_room(desk, statuses, got):
    desk.policies = [policy(limits=[LIFTABLE])]
    assert [desk.pay(500), desk.pay(100)] == [[500], "held"]
    desk.say(*statuses)
    limits.release(desk.database, 1, "owner", lambda app: True)
    assert (desk.pay(100), desk.waiting()) == (got, [])

    # A call that went out has left no yes behind, and one that did not has taken nothing.
    rest = 500 if got == "denied" else 400
    assert [desk.pay(rest), desk.pay(100)] == [[rest], "denied" if got == "denied" else "held"]


def test_a_no_to_one_copy_stands_while_the_other_waits(desk):
    desk.policies = [policy(limits=[LIFTABLE])]
    assert [desk.pay(500), desk.pay(100, 100)] == [[500], "held"]
    desk.say("refused")
    limits.release(desk.database, 1, "owner", lambda app: True)
    assert [desk.pay(100), desk.pay(50, 100)] == ["denied", "denied"]


def test_the_first_decision_stands_and_is_only_for_those_who_may_see_the_app(desk):
    desk.policies = [policy(LARGE)]
    desk.pay(900, app="bank")
    desk.pay(900)
    _, id = desk.waiting()
    with pytest.raises(NotFound):
        approvals.decide(desk.database, id, "approved", "teller", None, lambda app: app == "bank")
    assert desk.pay(900) == "held"
    approvals.decide(desk.database, id, "refused", "manager", None, lambda app: app == "shop")
    with pytest.raises(ProxyError, match="the first decision stands"):
        approvals.decide(desk.database, id, "approved", "manager", None, lambda app: True)
    assert desk.pay(900) == "denied"


def test_a_yes_is_not_renewed_once_it_is_used(desk):
    desk.policies = [policy(LARGE)]
    desk.pay(900)
    (id,) = desk.waiting()
    for got in ([900], "held"):
        approvals.decide(desk.database, id, "approved", "manager", None, lambda app: True)
        assert desk.pay(900) == got


def test_a_rule_that_holds_or_a_limit_in_shadow_frees_nothing_after_it(desk):
    shadow = DAILY | {"name": "trial", "sum": "1", "max": 0, "mode": "shadow"}
    desk.policies = [policy({"check": "args.amount > 0"}, limits=[shadow, DAILY])]
    assert [desk.pay(300), desk.pay(300)] == [[300], "denied"]


def test_the_calls_of_one_reply_add_up_and_each_is_entered_under_each_limit(desk):
    desk.policies = [policy(limits=[DAILY, {"name": "often", "within": "1h", "max": 4}])]
    got = [desk.pay(300, 300), desk.pay(200, 200), desk.pay(101), desk.pay(1, 1), desk.pay(1)]
    assert got == ["denied", [200, 200], "denied", [1, 1], "denied"]


def test_each_app_and_caller_has_its_own_share(desk):
    desk.policies = [policy(limits=[DAILY])]
    got = [desk.pay(500), desk.pay(500, user="bob"), desk.pay(500, app="bank"), desk.pay(1)]
    assert got == [[500], [500], [500], "denied"]


def test_an_entry_is_kept_for_the_longest_limit_that_reads_it(desk, monkeypatch):
    desk.policies = [policy(limits=[DAILY | {"name": "yearly", "within": "365d"}, DAILY | {"name": "a-day"}])]
    desk.pay(500)
    later = time.time() + 300 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    prune(desk.database, None)
    assert desk.pay(1) == "denied"


def test_a_release_frees_one_entry_and_only_for_those_who_may_see_its_app(desk):
    desk.policies = [policy(limits=[DAILY])]
    desk.pay(1, app="bank")
    desk.pay(200, 300)
    with pytest.raises(NotFound):
        limits.release(desk.database, 2, "teller", lambda app: app == "bank")
    limits.release(desk.database, 2, "owner", lambda app: app == "shop")
    assert [desk.pay(201), desk.pay(200)] == ["denied", [200]]


def test_a_request_gives_back_only_what_it_took(desk):
    desk.policies = [policy(LARGE, limits=[DAILY | {"max": 1000}])]
    desk.pay(300, 400)
    desk.say("approved", "approved")
    assert [desk.pay(300), desk.pay(400)] == [[300], [400]]
    Claimant(desk.database, "shop", "request-3").give_back()
    assert [desk.pay(300), desk.pay(400), desk.pay(200, 101), desk.pay(200)] == ["held", [400], "denied", [200]]


def test_giving_back_makes_no_yes_of_an_approval_that_only_waited(desk):
    desk.policies = [policy(limits=[LIFTABLE])]
    assert [desk.pay(500), desk.pay(100)] == [[500], "held"]
    limits.release(desk.database, 1, "owner", lambda app: True)
    assert desk.pay(100) == [100]
    Claimant(desk.database, "shop", "request-3").give_back()
    assert [desk.pay(500), desk.pay(100)] == [[500], "held"]
    assert approvals.page(desk.database, None, "all", 9, None)["data"][-1]["decision"] is None


def test_the_library_draws_on_the_limits_of_the_default_app(desk):
    desk.policies = [policy(limits=[DAILY])]
    checker = toolmend.Checker(desk.policies, database=f"sqlite:///{desk.database.name}")
    assert checker.check("refund", {"amount": 400}, caller={"user": "ann"}).outcome == "valid"
    assert [desk.pay(101, app="default"), desk.pay(100, app="default")] == ["denied", [100]]


@pytest.mark.parametrize("document", [policy(LARGE), policy(limits=[DAILY])], ids=["a yes", "a limit"])
def test_two_requests_that_meet_in_the_ledger_do_not_both_go(any_desk, monkeypatch, document):
    any_desk.policies = [document]
    if document["policy"]["rules"]:
        any_desk.pay(300)
        any_desk.say("approved")

    both_have_read, close = Barrier(2, timeout=0.3), approvals.close

    def close_together(*arguments):
        # Under the lock, the other never gets this far.
        with suppress(BrokenBarrierError):
            both_have_read.wait()
        close(*arguments)

    monkeypatch.setattr(approvals, "close", close_together)
    with ThreadPoolExecutor() as pool:
        got = list(pool.map(any_desk.pay, [300, 300]))
    assert sorted(got, key=str) == [[300], "held" if document["policy"]["rules"] else "denied"]
