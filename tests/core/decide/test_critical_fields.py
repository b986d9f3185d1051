"""A retry never changes, drops or adds a critical field that had no fault."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import exhausted, reprompted, result_of
from tests.support.retries import BAD_CURRENCY, CHANGED_PAYMENT, CORRECTED_PAYMENT, NO_ZONE, TOOLS, as_seen, pay, says
from tests.support.script import Call, Says, call
from tests.support.tools import tool

CRITICAL = {"pay": {"fields": {"to": {"critical": True}, "options.notify": {"critical": True}}}}


@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough"])
@pytest.mark.parametrize(
    ("retry", "fault"),
    [
        (CHANGED_PAYMENT, '/to: had no fault, and must stay "alice"; got "bob"'),
        (pay("bob", 10, "euro"), '/to: had no fault, and must stay "alice"; got "bob"'),
        (
            pay("alice", 10, "EUR", options={"notify": True}),
            '/options: was not so in your earlier call, and must not be added; got {"notify": true}',
        ),
    ],
    ids=["changed", "changed and still wrong", "added"],
)
def test_a_critical_field_that_had_no_fault_never_changes(play, retry, fault, on_exhausted):
    policy = {"fields": {name: {"critical": True} for name in ("to", "options.notify")}}
    played = play(
        *says([BAD_CURRENCY], [retry]), tools=TOOLS, policies={"pay": policy}, max_retries=4, on_exhausted=on_exhausted
    )
    assert result_of(played) == exhausted(attempts=5)
    assert f"- {fault}" in played.told(2).splitlines()


def test_a_critical_field_that_had_a_fault_may_be_corrected(play):
    played = play(
        *says([BAD_CURRENCY], [CORRECTED_PAYMENT]),
        tools=TOOLS,
        policies={"pay": {"fields": {"currency": {"critical": True}}}},
    )
    assert (played.calls, played.attempts) == (as_seen([CORRECTED_PAYMENT]), 2)


def test_a_critical_field_that_a_retry_filled_in_stays_too(play):
    replies = says([call("pay", amount=10)], [pay("alice", 20)], [pay("bob", 10)])
    assert (
        result_of(play(*replies, tools=TOOLS, policies={"pay": {"fields": {"to": {"critical": True}}}})) == exhausted()
    )


@pytest.mark.parametrize(
    ("first", "delivered"),
    [
        (call("pay", to="alice", amount="ten", dryrun_mode=True), True),
        (Call("pay", '{"to": "alice", "amount": 2*5, "dry_run": true}'), True),
        (pay("alice", "ten"), False),
    ],
    ids=["under another key", "after the damage", "nowhere"],
)
def test_a_critical_field_is_added_only_if_it_may_have_been_there(first, delivered):
    retry, policies = pay("alice", 10, dry_run=True), {"pay": {"fields": {"dry_run": {"critical": True}}}}
    played = Playbook()(*says([first], [retry]), tools=TOOLS, policies=policies, on_exhausted="passthrough")
    assert result_of(played) == (reprompted(retry) if delivered else exhausted())


@pytest.mark.parametrize(
    "first",
    [
        Says(call("pay", dry_run=True, to="alice", amount=10, memo="Re"), cut=True),
        Says(Call("pay", '{"dry_run": true, "to": "alice", "amount": 10} and so')),
    ],
    ids=["cut, and closed by the server", "words after the object"],
)
def test_fields_before_the_damage_count_as_stated(api, first):
    play = Playbook(api.api, stream=True)
    assert result_of(play(first, Says(pay("bob", 1000)), tools=TOOLS, policies=CRITICAL)) == exhausted()


_ITEM = {"type": "object", "properties": {"to": {"type": "string"}, "n": {"type": "integer"}}}
BATCH = tool("batch", ["xs"], xs={"type": "array", "maxItems": 2, "items": _ITEM})


@pytest.mark.parametrize(
    ("first", "rules"),
    [([{"to": "alice", "n": 50}], [{"check": "args.xs.all(i, i.n < 10)"}]), ([{"to": "alice", "n": 5}] * 3, [])],
    ids=["a rule on n", "maxItems"],
)
def test_a_fault_of_a_list_does_not_free_a_critical_field_in_it(play, first, rules):
    policies = {"batch": {"fields": {"xs.*.to": {"critical": True}}, "rules": rules}}
    replies = says([call("batch", xs=first)], [call("batch", xs=[{"to": "bob", "n": 5}])])
    assert result_of(play(*replies, tools=[BATCH], policies=policies)) == exhausted()


def test_leaving_the_faulty_field_out_does_not_let_a_critical_one_in(play):
    played = play(*says([BAD_CURRENCY], [pay("alice", 10, options={"notify": True})]), tools=TOOLS, policies=CRITICAL)
    assert result_of(played) == exhausted()


def test_a_detour_does_not_wipe_what_a_misnamed_call_stated(play):
    replies = says([call("send_pay", to="alice", amount=10, dry_run=True)], [NO_ZONE], [pay("bob", 10)])
    assert result_of(play(*replies, tools=TOOLS, policies=CRITICAL)) == exhausted()
