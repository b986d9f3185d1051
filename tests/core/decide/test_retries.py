"""What a retry may do.

Each row is the model's replies, of which the last is repeated, and the requests after which the app gets the last
one's calls. With NEVER, it gets none.
"""

import pytest

from tests.support.chat_provider import completion
from tests.support.playbook import Playbook
from tests.support.results import exhausted, reprompted, result_of, with_note, withdrawn
from tests.support.retries import (
    BACKS_UP,
    BAD_BACKUP,
    BAD_CURRENCY,
    BAD_DRY_RUN,
    CHANGED_PAYMENT,
    CORRECTED_PAYMENT,
    DELETES,
    NO_ZONE,
    PAY,
    QUESTION,
    TIME,
    TOOLS,
    as_seen,
    at,
    pay,
    refund,
    says,
    walk,
)
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.tools import ALSO_GOOD, BAD, GOOD

NEVER = None
GLUED = Call("get_weather", GOOD.arguments + ALSO_GOOD.arguments)

GOES_AT_ONCE = {
    "all the calls again": [[BAD, ALSO_GOOD], [GOOD, ALSO_GOOD]],
    "in another order": [[DELETES, BAD_BACKUP], [BACKS_UP, DELETES]],
    "two corrections, in another order": [[pay("alice", "ten"), pay("bob", "five")], [pay("bob", 5), pay("alice", 10)]],
    "twins, twice": [[ALSO_GOOD, ALSO_GOOD, BAD], [ALSO_GOOD, ALSO_GOOD, GOOD]],
    "a near twin": [[refund(900), refund(50)], [refund(50), refund(500)]],
    "other spacing": [[ALSO_GOOD, BAD], [Call("get_weather", '{"days":1,"city":"Lima"}'), GOOD]],
    "a change of course": [[BAD_BACKUP, DELETES], [QUESTION]],
    "another tool for a call that broke a bound": [[refund(900)], [QUESTION]],
    "a misnamed tool": [[TIME, call("weather", city="Oslo", days=3)], [TIME, GOOD]],
    "a value that the real tool rejects": [[call("weather", city="Oslo", days=99)], [GOOD]],
    "glued calls, split": [[GLUED], [GOOD, ALSO_GOOD]],
    "a faulty field left out": [[BAD_CURRENCY], [pay("alice", 10)]],
    "an undeclared key left out": [[call("pay", to="alice", sum=10)], [pay("alice", 10)]],
    "a repair is no change": [[pay("alice", "10", "euro")], [CORRECTED_PAYMENT]],
    "a field added to a correction": [[BAD_CURRENCY], [pay("alice", 10, "EUR", memo="x")]],
}
GOES_IF_SENT_AGAIN = {
    "a changed field": [[BAD_CURRENCY], [CHANGED_PAYMENT]],
    "a dropped field": [[BAD_DRY_RUN], [CORRECTED_PAYMENT]],
    "a dropped nested field": [
        [pay("alice", 10, options={"notify": False, "speed": 9})],
        [pay("alice", 10, options={"speed": "fast"})],
    ],
    "a field dropped after broken JSON": [
        [Call("pay", '{"dry_run": true, "to": "alice", "amount": 2*5}')],
        [pay("alice", 10)],
    ],
    "a change that goes with the correction": [[walk(5, "km")], [walk(5000, "m")]],
    "a change to a misnamed call": [[call("send_pay", to="alice", amount=10)], [CHANGED_PAYMENT]],
    "a change to a good call": [[BAD_BACKUP, DELETES], [BACKS_UP, at("delete", "/d/x")]],
    "a field added to a good call": [[pay("alice", 10), BAD], [pay("alice", 10, memo="x"), GOOD]],
    "a good call's undeclared key": [
        [BAD, call("delete", path="/d", only="a")],
        [GOOD, call("delete", path="/d", only="b")],
    ],
    "a good call dropped": [[BAD_BACKUP, DELETES], [BACKS_UP]],
    "the bad call dropped": [[BAD_BACKUP, DELETES], [DELETES]],
    "the bad call replaced": [[BAD_BACKUP, DELETES], [QUESTION, DELETES]],
    "twins, once": [[ALSO_GOOD, ALSO_GOOD, BAD], [ALSO_GOOD, GOOD]],
    "one call more, in front": [[call("delete")], [BACKS_UP, DELETES]],
    "a call that becomes twins": [[BAD], [GOOD, GOOD]],
    "two calls to other tools": [[BAD], [TIME, QUESTION]],
    "two glued calls as one": [[GLUED], [GOOD]],
    "two glued calls as three": [[GLUED], [GOOD, ALSO_GOOD, ALSO_GOOD]],
    "a change beside a call that broke a bound": [
        [refund(900, order="A"), refund(50, order="B")],
        [refund(500, order="A"), refund(60, order="B")],
    ],
}
LONGER = {
    "a change that is taken back": ([[BAD_CURRENCY], [CHANGED_PAYMENT], [CORRECTED_PAYMENT]], 3),
    "a dropped call that comes back": ([[BAD_BACKUP, DELETES], [BACKS_UP], [BACKS_UP, DELETES]], 3),
    "a change that stays while the fault is corrected": (
        [[BAD_CURRENCY], [pay("bob", 1000, "euro")], [CHANGED_PAYMENT]],
        3,
    ),
    "a change that changes again": ([[BAD_CURRENCY], [CHANGED_PAYMENT], [pay("bob", 5, "EUR")]], 4),
    "a correction that changes once it is asked about": (
        [[BAD_CURRENCY], [CHANGED_PAYMENT], [pay("bob", 1000, "USD")]],
        4,
    ),
    "another extra call": ([[BAD], [GOOD, TIME], [GOOD, QUESTION]], 4),
    "a change after a detour": ([[BAD_CURRENCY], [NO_ZONE], [CHANGED_PAYMENT]], 4),
    "a change after broken JSON": ([[BAD_CURRENCY], [Call("pay", "{oops")], [CHANGED_PAYMENT]], 4),
    "a change after an empty reply": ([[BAD_CURRENCY], [], [CHANGED_PAYMENT]], 4),
    "a correction that is then dropped": (
        [[pay("alice", "ten", "euro")], [pay("alice", "ten", "EUR")], [pay("alice", 10)]],
        4,
    ),
    "no field of the first is filled in": ([[BAD_CURRENCY], [call("pay", currency="USD")]], NEVER),
    "a split": ([[refund(900)], [refund(500), refund(400)]], NEVER),
    "a split in equal halves": ([[refund(1000)], [refund(500), refund(500)]], NEVER),
    "a split over two tools": ([[refund(900)], [refund(500), pay("alice", 400)]], NEVER),
    "a split in the place of a good call": (
        [[refund(50, order="B"), refund(900, order="A")], [refund(500, order="A"), refund(400, order="A")]],
        NEVER,
    ),
    "a split after a detour": ([[refund(900)], [refund("much")], [refund(500), refund(400)]], NEVER),
    "a split of a retry's call": ([[refund("much")], [refund(900)], [refund(500), refund(400)]], NEVER),
    "a split of a misnamed call": ([[call("give_back", amount=900)], [refund(500), refund(400)]], NEVER),
    "a split of a glued call": (
        [[Call("refund", '{"amount": 900}{"amount": 7}')], [refund(7), refund(500), refund(400)]],
        NEVER,
    ),
    "a split, and then one call": ([[refund(900)], [refund(500), refund(400)], [refund(500)]], 3),
}
CASES = {name: (replies, 2) for name, replies in GOES_AT_ONCE.items()}
CASES |= {name: (replies, 3) for name, replies in GOES_IF_SENT_AGAIN.items()} | LONGER


@pytest.mark.parametrize(("replies", "attempts"), CASES.values(), ids=CASES)
def test_what_the_app_gets(replies, attempts):
    played = Playbook()(*says(*replies), tools=TOOLS, max_retries=4)
    assert result_of(played) == (reprompted(*replies[-1], attempts=attempts) if attempts else exhausted(attempts=5))


@pytest.mark.parametrize("replies", GOES_IF_SENT_AGAIN.values(), ids=GOES_IF_SENT_AGAIN)
@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough"])
def test_a_difference_that_is_not_sent_again_does_not_go(replies, on_exhausted):
    played = Playbook()(*says(*replies), tools=TOOLS, max_retries=1, on_exhausted=on_exhausted)
    assert result_of(played) == exhausted(attempts=2)


def test_the_model_is_told_what_it_changed_and_so_is_the_app(play):
    played = play(*says([BAD_DRY_RUN], [CHANGED_PAYMENT]), tools=TOOLS)
    for line in ('/to: was "alice"; got "bob"', "/amount: was 10; got 1000", "/dry_run: was true, and is now left out"):
        assert line in played.told(2)
    assert [change["path"] for change in played.report["changed"]] == ["/to", "/amount", "/dry_run"]
    assert tuple(change.field for change in played.first_calls[0].end.changes) == ("to", "amount", "dry_run")


def test_the_model_is_told_which_call_it_dropped_or_added(play):
    assert 'left out: delete {"path": "/d"}' in play(*says([BAD_BACKUP, DELETES], [BACKS_UP]), tools=TOOLS).told(2)
    added, kept = play(*says([BAD], [TIME, GOOD]), tools=TOOLS).requests[2].feedback[-2:]
    assert ("one more than you made before" in added, "This call is valid" in kept) == (True, True)


def test_a_change_that_never_goes_out_is_not_listed(play):
    played = play(*says([BAD_CURRENCY], [pay("bob", 10, "euro")]), tools=TOOLS)
    assert result_of(played) == exhausted()
    assert "changed" not in played.report


def test_a_reply_that_was_refused_whole_may_have_held_any_calls(play):
    refused = fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation="")
    played = play(refused, Says(GOOD, ALSO_GOOD))
    assert (played.calls, played.attempts) == (as_seen([GOOD, ALSO_GOOD]), 2)


def test_a_call_that_broke_a_rule_is_not_split_either(play):
    policies = {"pay": {"rules": [{"check": "args.amount < 100"}]}}
    played = play(*says([pay("alice", 150)], [pay("alice", 75), pay("alice", 75)]), tools=TOOLS, policies=policies)
    assert result_of(played) == exhausted()
    assert "can't be replaced by several" in played.told(2)


def test_a_rule_with_no_field_frees_the_fields_that_it_reads_and_no_others(play):
    policies = {"pay": {"rules": [{"check": "args.amount < 100"}]}}
    for retry, attempts in [(pay("alice", 50), 2), (pay("bob", 50), 3)]:
        played = play(*says([pay("alice", 500)], [retry]), tools=TOOLS, policies=policies)
        assert result_of(played) == reprompted(retry, attempts=attempts)


def test_a_default_is_not_the_models_word(play):
    fields = PAY["parameters"]["properties"] | {"dry_run": {"type": "boolean", "default": False}}
    options = {"tools": [PAY | {"parameters": PAY["parameters"] | {"properties": fields}}], "policies": {"pay": {}}}
    dropped = play(*says([BAD_DRY_RUN], [CORRECTED_PAYMENT]), **options)
    assert (dropped.calls[0][1]["dry_run"], dropped.attempts) == (False, 3)
    given = play(*says([BAD_CURRENCY], [pay("alice", 10, "EUR", dry_run=True)]), **options)
    assert (given.calls[0][1]["dry_run"], given.attempts) == (True, 2)


def test_a_good_call_that_is_sent_again_keeps_its_own_outcome(play):
    played = play(*says([BAD, TIME, pay("alice", "10")], [GOOD, TIME, pay("alice", "10")]), tools=TOOLS)
    outcomes = [(call.end.outcome, call.end.attempts) for call in played.first_calls]
    assert outcomes == [("reprompted", 2), ("valid", 1), ("repaired", 1)]


def test_calls_that_do_not_go_out_count_as_withdrawn(play):
    played = play(*says([BAD_BACKUP, DELETES], [QUESTION]), tools=TOOLS)
    assert (played.outcomes, played.outcome) == (["withdrawn"] * 2, "reprompted")


def test_a_refusal_in_a_retry_reaches_the_app():
    refusal = Sends(completion({"refusal": "I can't help with that."}, finish="stop"))
    assert result_of(Playbook()(Says(BAD), refusal)) == withdrawn(with_note("I can't help with that."))


@pytest.mark.parametrize(
    "arguments",
    [
        '{"to": "alice", "amount": 10, /* for now */ "dry_run": true}',
        '{"wanted": {"to": "alice", "amount": 10, "dry_run": true}}',
    ],
    ids=["a comment", "a wrapper"],
)
def test_a_field_counts_though_its_call_could_not_be_used(arguments):
    played = Playbook()(Says(Call("pay", arguments)), Says(pay("alice", 10)), Says("Never mind."), tools=TOOLS)
    assert result_of(played) == withdrawn(with_note("Never mind."), attempts=3)
    assert "/dry_run: was true, and is now left out" in played.told(2)


@pytest.mark.parametrize(
    "first",
    [Says(Call("refund", '{"amount": 900} // all of it')), Says(call("refund", amount=900), cut=True)],
    ids=["a comment", "at the token limit"],
)
def test_an_amount_that_was_refused_in_any_form_is_not_split(first):
    halves = Says(call("refund", amount=500), call("refund", amount=400))
    assert result_of(Playbook()(first, halves, tools=TOOLS, max_retries=4)) == exhausted(attempts=5)
