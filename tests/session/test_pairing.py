"""Which earlier call a retry's call is another try at, where that is a close decision.

Each row is the model's replies, the calls that the app gets, and the requests that it took.
"""

import json

import pytest

from tests.session.test_request_limits import choosing, one_at_a_time
from tests.session.test_retries import (
    BAD_BACKUP,
    DELETE_D,
    DRY,
    EUR,
    EURO,
    LIMA,
    NO_ZONE,
    QUESTION,
    RENT,
    REWORDED,
    TIME,
    TO_BOB,
    TOOLS,
    as_seen,
    at,
    pay,
    says,
    weather,
)
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call, fails
from tests.support.tools import BAD, GOOD, OSLO, tool

PLAIN, IN_UTC = pay("alice", 10), call("get_time", zone="UTC")
REFUSED = fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation="")
NAMELESS = Call("", '{"city": "Oslo", "days": 3}')


def broken(name, arguments):
    return Call(name, "{oops " + arguments)


REPEATS = {
    "broken JSON is no repeat": ([[LIMA, NO_ZONE], [broken("get_weather", ""), TIME]], [], 3),
    "a repeat may leave out a field": ([[RENT, BAD], [PLAIN, GOOD]], [RENT, GOOD], 2),
    "a repeat is of the call that it says most of": (
        [[RENT, PLAIN, BAD], [PLAIN, REWORDED, GOOD]],
        [REWORDED, PLAIN, GOOD],
        3,
    ),
    "a third beside two repeated twins": ([[TIME, TIME, BAD], [TIME, TIME, IN_UTC, GOOD]], [], 3),
    "a part of a held call corrects no other": (
        [[pay("alice", 10, "EUR"), pay("alice", "ten", "EUR", memo="x")], [call("pay", to="alice")]],
        [],
        3,
    ),
}
NEAREST = {
    "the call with two to choose from chooses last": (
        [[pay("alice", "ten"), pay("bob", "five")], [pay("carol", 5), PLAIN]],
        [PLAIN, pay("carol", 5)],
        3,
    ),
    "of two, the one that it agrees with more": (
        [[pay("alice", "ten", "euro"), pay("alice", 10, "euro")], [EUR, pay("alice", 7, "USD")]],
        [pay("alice", 7, "USD"), EUR],
        2,
    ),
    "the closer call chooses first": ([[EURO, pay("carol", 5, "euro")], [pay("alice", 11, "EUR"), EUR]], [], 3),
    "a held call that would gain a field is further off": (
        [[PLAIN, pay("alice", 10, memo=["x"])], [RENT]],
        [PLAIN, RENT],
        2,
    ),
    "its own tool before an unknown one": (
        [[call("lookup", city="Oslo", days=3), BAD], [GOOD, TIME]],
        [TIME, GOOD],
        2,
    ),
    "its own tool, though it changes a field": ([[call("lookup"), EURO], [TO_BOB], [EUR]], [EUR], 3),
}
ONE_PAYMENT = {
    "another case is a rewording": ([[RENT, pay("alice", 10, memo=["x"])], [REWORDED]], [], 3),
    "other spacing is a rewording": ([[RENT, pay("alice", 10, memo=["x"])], [pay("alice", 10, memo=" Rent\n")]], [], 3),
    "a value that the broken JSON holds": (
        [[RENT, broken("pay", "BOB")], [pay("Bob", 10, memo="Rent")]],
        [RENT, pay("Bob", 10, memo="Rent")],
        2,
    ),
    "mostly other values than the held call's": (
        [[PLAIN, broken("pay", "")], [pay("bob", 5)]],
        [PLAIN, pay("bob", 5)],
        2,
    ),
    "half of the held call's values": ([[PLAIN, broken("pay", "")], [pay("alice", 5)]], [], 3),
}
UNKNOWN_TOOLS = {
    "a shared value is no evidence for a new tool": (
        [[call("archive", path="/d/x"), TIME], [at("backup", "/d/x")]],
        [at("backup", "/d/x")],
        2,
    ),
    "a call with no name releases no held call": ([[NAMELESS, TIME], [GOOD]], [GOOD], 2),
    "a call with no name may become two": ([[NAMELESS], [GOOD, LIMA]], [GOOD, LIMA], 2),
    "a value that the real tool rejects may change": ([[call("weather", city="Oslo", days=99)], [GOOD]], [GOOD], 2),
    "a key that the real tool lacks is not kept": ([[call("weather", city="Oslo", span=3)], [GOOD]], [GOOD], 2),
}
PARTNERS = {
    "a repeat does not wait for another reply's bad call": (
        [[BAD], [NO_ZONE, DELETE_D], [TIME, DELETE_D]],
        [TIME, DELETE_D],
        3,
    ),
    "a held call that was reworded still waits": ([[BAD_BACKUP, RENT], [BAD_BACKUP, REWORDED], [REWORDED]], [], 3),
    "a held call still waits after a detour": ([[BAD, LIMA], [NO_ZONE, BAD], [LIMA]], [], 3),
    "a correction, sent again, waits for its partner": ([[BAD, BAD_BACKUP], [GOOD, BAD_BACKUP], [GOOD]], [], 3),
    "a correction after a wrong one is no repeat": ([[BAD, BAD_BACKUP], [weather("Oslo", 99)], [GOOD]], [GOOD], 3),
}
FIELDS = {
    "a field that a held call gains is a change": ([[PLAIN, BAD], [RENT, GOOD]], [RENT, GOOD], 3),
    "broken JSON leaves nothing out": (
        [[DRY], [Call("pay", "{oops")], [EUR]],
        [pay("alice", 10, "EUR", dry_run=True)],
        3,
    ),
}
CASES = REPEATS | NEAREST | ONE_PAYMENT | UNKNOWN_TOOLS | PARTNERS | FIELDS


@pytest.mark.parametrize(("replies", "delivered", "attempts"), CASES.values(), ids=CASES)
def test_what_the_app_gets(replies, delivered, attempts):
    played = Playbook()(*says(*replies), tools=TOOLS)
    assert (played.calls, played.attempts) == (as_seen(delivered), attempts)


def test_a_reply_that_was_refused_whole_may_have_held_any_calls(play):
    assert play(REFUSED, Says(GOOD, LIMA)).calls == as_seen([GOOD, LIMA])


def test_a_call_that_the_choice_rules_out_binds_no_value_of_the_next(play):
    played = play(Says(call("get_weather", zone="UTC")), Says(TIME), **choosing(play, "named"))
    assert (played.calls, played.attempts, played.outcome) == (as_seen([TIME]), 2, "reprompted")


def test_markup_with_no_types_is_read_for_the_tool_that_replaces_it(play):
    misnamed = "<tool_call><function=tag_it><parameter=note>true</parameter></function></tool_call>"
    meant = call("tag", note="true")
    played = play(Says(misnamed), Says(call("tag", note="false")), Says(meant), tools=[tool("tag", note="string")])
    assert (played.calls, played.attempts) == (as_seen([meant]), 3)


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
    assert played.calls == as_seen([retry] if delivered else [])


def test_a_kept_field_does_not_confirm_markup_beside_prose(play):
    quoted = (
        f"I could send <tool_call>{json.dumps({'name': 'pay', 'arguments': json.loads(EUR.arguments)})}</tool_call>."
    )
    assert play(Says(DRY), Says(quoted), tools=TOOLS, max_retries=1, on_exhausted="passthrough").calls == []


def test_a_kept_field_does_not_lift_the_limit_of_one_call(play):
    options = one_at_a_time(play) | {"tools": TOOLS, "max_retries": 1}
    assert play(Says(DRY), Says(EUR, TIME), **options).calls == []
    assert play(Says(DRY, BAD), Says(EUR, Call(GOOD.name, '{"days": 3}')), **options).calls == []


def test_a_kept_field_is_listed_after_the_retrys_own_repairs(play):
    played = play(*says([DRY], [pay("alice", "10", "EUR")]), tools=TOOLS)
    assert played.repairs == ["quoted-number", "kept-field"]


def test_a_default_that_a_kept_field_replaces_is_not_listed(play):
    mail = tool("mail", to="integer", urgent={"type": "boolean", "default": False})
    replies = says([call("mail", to="x", urgent=True)], [call("mail", to=1)])
    assert play(*replies, tools=[mail], policies={"mail": {}}).repairs == ["kept-field"]


def test_every_change_of_a_call_is_listed(play):
    moved, paid = pay("bob", 10, "euro"), pay("bob", 20, "EUR")
    played = play(*says([EURO], [moved], [moved], [paid]), tools=TOOLS, max_retries=4)
    assert (played.calls, played.attempts) == (as_seen([paid]), 5)
    assert played.report["changed"] == [{"tool": "pay", "path": "/to"}, {"tool": "pay", "path": "/amount"}]


def test_a_change_that_never_goes_out_is_not_listed(play):
    moved = pay("bob", 10, "euro")
    assert "changed" not in play(*says([EURO], [moved]), tools=TOOLS).report


def test_a_new_call_in_a_retry_counts_as_reprompted(play):
    assert play(*says([BAD_BACKUP], [QUESTION]), tools=TOOLS).outcome == "reprompted"


def test_a_held_call_keeps_its_own_outcome(play):
    played = play(*says([BAD, TIME, pay("alice", "10")], [GOOD]), tools=TOOLS)
    outcomes = [(event.outcome, event.attempts) for event in played.ended.calls]
    assert outcomes == [("reprompted", 2), ("valid", 1), ("repaired", 1)]


def test_the_model_is_told_of_a_change_in_the_result_of_that_call(play):
    played = play(*says([EURO, BAD], [TO_BOB, GOOD]), tools=TOOLS)
    changed, accepted = played.requests[2].feedback[-2:]
    assert '/to: was "alice"' in changed
    assert "has not run yet" in accepted
    assert "/to" not in accepted


@pytest.mark.parametrize(
    "retry", [[GOOD, GOOD], [weather("Lima", 3)], ["No."]], ids=["twice", "another value", "disowned"]
)
def test_quoted_markup_that_is_not_confirmed_counts_as_withdrawn(play, retry):
    text = f"Like this: <tool_call>{json.dumps({'name': OSLO[0], 'arguments': OSLO[1]})}</tool_call>"
    played = play(Says(text), Says(*retry))
    assert (played.calls, played.text, played.attempts, played.outcome) == ([], text, 2, "withdrawn")


def test_damaged_markup_becomes_at_most_one_call(play):
    damaged = '<tool_call>{"name": "get_weather", "arguments": {"days": 2*3}}</tool_call>'
    assert play(Says(damaged), Says(GOOD, LIMA)).calls == []


def test_a_correction_that_is_changed_later_still_waits_for_its_partner():
    replies = says([BAD, BAD_BACKUP], [GOOD, BAD_BACKUP], [weather("Oslo", 4)])
    assert Playbook()(*replies, tools=TOOLS, max_retries=3).calls == []


def test_a_call_that_only_broke_the_limit_of_one_binds_its_values(play):
    assert play(*says([BAD], [GOOD, TIME], [weather("Oslo", 5)]), **one_at_a_time(play)).calls == []


def test_a_held_call_that_is_unchecked_may_be_changed(play):
    changed = call("elsewhere", a=2)
    played = play(*says([call("elsewhere", a=1), BAD], [changed, GOOD]), unknown_tools="pass")
    assert (played.calls, played.attempts) == (as_seen([changed, GOOD]), 3)


def test_an_added_critical_field_is_not_passed_through_beside_another_fault(play):
    policies = {"pay": {"fields": {"dry_run": {"critical": True}}, "on_exhausted": "passthrough"}}
    replies = says([pay("alice", "ten")], [pay("alice", "ten", dry_run=False)])
    assert play(*replies, tools=TOOLS, policies=policies).calls == []


def test_a_call_that_may_change_either_of_two_held_ones_lets_neither_go_out(play):
    pay = tool("pay", to="string", amount="integer")
    first = Says(call("pay", to="Ann", amount=5), call("pay", to="Bob", amount=5), call("pay", to="Cy", amount="x"))
    retry = Says(call("pay", to="Bob Jr", amount=5), call("pay", to="Cy", amount=7))
    sent = [arguments["to"] for _, arguments in play(first, retry, tools=[pay]).calls]
    assert not {"Ann", "Bob"} & set(sent)


def test_a_second_call_for_one_payee_does_not_take_another_rejected_calls_place(play):
    pay = tool("pay", to="string", amount="integer", unit={"enum": ["EUR"]})
    first = Says(call("pay", to="Ann", amount=5, unit="coins"), call("pay", to="Bob", amount="x", unit="EUR"))
    retry = Says(call("pay", to="Ann", amount=5, unit="EUR"), call("pay", to="Ann", amount=1, unit="EUR"))
    assert play(first, retry, tools=[pay]).calls == []
