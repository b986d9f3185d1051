"""What a retry may do. Each row is the model's replies, the calls that the app gets, and the requests that it took."""

import json
from dataclasses import replace

import pytest

from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call
from tests.support.tools import BAD, CLOCK, GOOD, WEATHER, tool

PAY = tool(
    "pay",
    ["to", "amount"],
    to="string",
    amount="integer",
    currency={"enum": ["EUR", "USD"]},
    memo="string",
    dry_run="boolean",
    options={"type": "object", "properties": {"notify": {"type": "boolean"}, "speed": {"enum": ["slow", "fast"]}}},
)
REFUND = tool("refund", ["amount"], order="string", amount={"type": "integer", "maximum": 500})
BACKUP = tool("backup", ["path"], path={"type": "string", "pattern": "^/.+/"}, level="integer")
DELETE = tool("delete", ["path"], path="string")
ASK_USER = tool("ask_user", ["question"], question="string")
WALK = tool("walk", ["distance", "unit"], distance="integer", unit={"enum": ["m", "ft"]})
TOOLS = (WEATHER, CLOCK, PAY, REFUND, BACKUP, DELETE, ASK_USER, WALK)


def pay(to, amount, currency=None, **more):
    return call("pay", to=to, amount=amount, **({"currency": currency} if currency else {}), **more)


def refund(amount, **more):
    return call("refund", amount=amount, **more)


def walk(distance, unit):
    return call("walk", distance=distance, unit=unit)


def weather(city, days):
    return call("get_weather", city=city, days=days)


def at(name, path):
    return call(name, path=path)


LIMA, TIME, NO_ZONE = weather("Lima", 1), call("get_time", zone="CET"), call("get_time")
RENT, REWORDED = pay("alice", 10, memo="Rent"), pay("alice", 10, memo="rent")
BAD_BACKUP, DELETE_D, QUESTION = at("backup", "/d"), at("delete", "/d"), call("ask_user", question="Where to?")
OLD = [at("backup", "/d/old"), at("delete", "/d/old")]
EURO, EUR, TO_BOB = pay("alice", 10, "euro"), pay("alice", 10, "EUR"), pay("bob", 1000, "EUR")

NOTHING_RUNS_TWICE = {
    "a held call stays": ([[BAD, LIMA], [GOOD]], [GOOD, LIMA], 2),
    "a repeat is dropped": ([[LIMA, BAD], [Call("get_weather", '{"days":1,"city":"Lima"}'), GOOD]], [LIMA, GOOD], 2),
    "a repeat, sent twice": ([[LIMA, BAD], [LIMA, LIMA, GOOD]], [LIMA, GOOD], 2),
    "twins of the first reply both go": ([[LIMA, LIMA, BAD], [GOOD]], [LIMA, LIMA, GOOD], 2),
    "only repeats": ([[LIMA, BAD], [LIMA]], [], 3),
    "a rewording, beside another's call": ([[RENT, pay("bob", "ten")], [REWORDED]], [], 3),
    "a rewording, beside its near twin": ([[RENT, pay("alice", "ten")], [REWORDED]], [], 3),
    "a rewording, beside broken JSON": ([[RENT, Call("pay", '{"to": bob')], [pay("alice", 10, memo="May")]], [], 3),
    "a rewording, beside an unknown tool": ([[RENT, call("wire", to="bob")], [REWORDED]], [], 3),
    "a rewording, beside another tool": ([[RENT, BAD], [REWORDED]], [], 3),
    "a rewording by an added field": (
        [[pay("alice", 10), pay("bob", "ten")], [RENT], [pay("bob", 10)]],
        [pay("bob", 10)],
        3,
    ),
    "a near twin that is corrected": ([[weather("Oslo", 1), BAD], [GOOD]], [weather("Oslo", 1), GOOD], 2),
    "broken JSON that is corrected": ([[LIMA, Call("get_weather", '{"city": Oslo')], [GOOD]], [LIMA, GOOD], 2),
    "both, once the model says both": (
        [[RENT, pay("alice", "ten")], [REWORDED], [RENT, REWORDED]],
        [RENT, REWORDED],
        3,
    ),
    "a call split in two": ([[refund(900)], [refund(500), refund(400)]], [], 3),
    "a call split in equal halves": ([[refund(1000)], [refund(500), refund(500)]], [], 3),
    "a split, then one call": ([[refund(900)], [refund(500), refund(400)], [refund(500)]], [refund(500)], 3),
    "a split beside a held call": (
        [[refund(50, order="B"), refund(900, order="A")], [refund(500, order="A"), refund(400, order="A")]],
        [],
        3,
    ),
    "a split of a misnamed call": ([[call("give_back", amount="all")], [refund(500), refund(400)]], [], 3),
    "two corrections, in another order": (
        [[pay("alice", "ten"), pay("bob", "five")], [pay("bob", 5), pay("alice", 10)]],
        [pay("alice", 10), pay("bob", 5)],
        2,
    ),
}
THE_LATEST_WORD_WINS = {
    "a change of course": ([[BAD_BACKUP, DELETE_D], [QUESTION]], [QUESTION], 2),
    "a change of course from an unknown tool": ([[at("archive", "/d"), DELETE_D], [QUESTION]], [QUESTION], 2),
    "a change of course that repeats the held call": ([[BAD_BACKUP, DELETE_D], [QUESTION, DELETE_D]], [], 3),
    "a contradiction that the model stands by": ([[BAD_BACKUP, DELETE_D], OLD], OLD, 3),
    "a contradiction that it takes back": ([[BAD_BACKUP, DELETE_D], OLD, [DELETE_D]], [OLD[0], DELETE_D], 3),
    "a contradiction that it leaves open": ([[BAD_BACKUP, DELETE_D], OLD, [OLD[0]]], [], 3),
    "one of two partners corrected": ([[BAD_BACKUP, BAD, DELETE_D], [GOOD]], [], 3),
    "one of two calls corrected, with none held": ([[BAD_BACKUP, BAD], [GOOD]], [GOOD], 2),
    "a partner that is itself kept back": ([[BAD_BACKUP, DELETE_D], [OLD[0], NO_ZONE], [QUESTION]], [QUESTION], 3),
    "the held call alone, after that": ([[BAD_BACKUP, DELETE_D], [OLD[0], NO_ZONE], [DELETE_D]], [], 3),
    "a contradiction in a retry with two readings": (
        [[BAD_BACKUP, DELETE_D], [*OLD, at("backup", "/d/new")], [OLD[0]]],
        [OLD[0]],
        3,
    ),
    "a contradiction under a wrong name": (
        [[BAD_BACKUP, DELETE_D], [OLD[0], at("delete_dir", "/d/old")], [OLD[1]]],
        [],
        3,
    ),
    "a contradiction in an undeclared key": (
        [[BAD, call("delete", path="/d", only="*.log")], [GOOD, call("delete", path="/d", only="*.tmp")]],
        [GOOD, call("delete", path="/d", only="*.tmp")],
        3,
    ),
    "one partner after the other": ([[BAD, NO_ZONE, LIMA], [GOOD, NO_ZONE], [TIME]], [GOOD, TIME, LIMA], 3),
    "half of a retry is still wrong": ([[BAD, NO_ZONE], [GOOD, NO_ZONE], [NO_ZONE]], [], 3),
    "a call to another tool joins": ([[BAD], [GOOD, TIME]], [GOOD, TIME], 2),
    "a detour through an unknown tool": ([[LIMA, BAD], [call("lookup")], [GOOD]], [LIMA, GOOD], 3),
    "a held call of an abandoned detour": ([[BAD], [BAD_BACKUP, DELETE_D], [GOOD]], [GOOD], 3),
    "a misnamed tool": ([[TIME, call("weather", city="Oslo", days=3)], [GOOD]], [TIME, GOOD], 2),
    "a misnamed call to the held call's tool": ([[LIMA, call("forecast", city="Oslo")], [GOOD]], [LIMA, GOOD], 2),
}
DRY = pay("alice", 10, "euro", dry_run=True)
WHAT_HAD_NO_FAULT_STAYS = {
    "a change that the model stands by": ([[EURO], [TO_BOB]], [TO_BOB], 3),
    "a change that it takes back": ([[EURO], [TO_BOB], [EUR]], [EUR], 3),
    "a change that it changes again": ([[EURO], [TO_BOB], [pay("bob", 5, "EUR")]], [], 3),
    "a change after a detour": ([[EURO], [NO_ZONE], [TO_BOB]], [], 3),
    "a change after broken JSON": ([[EURO], [Call("pay", "{oops")], [TO_BOB]], [], 3),
    "a change of a misnamed call": ([[call("send_pay", to="alice", amount=10)], [TO_BOB], [EUR]], [EUR], 3),
    "a change that goes with the correction": ([[walk(5, "km")], [walk(5000, "m")]], [walk(5000, "m")], 3),
    "a change is not mixed with the first call": (
        [[walk(5, "km")], [walk(5000, "m")], [call("walk", unit="m")]],
        [],
        3,
    ),
    "a field left out": ([[DRY], [EUR]], [pay("alice", 10, "EUR", dry_run=True)], 2),
    "a required field left out": ([[EURO], [call("pay", currency="EUR")]], [EUR], 2),
    "a nested field left out": (
        [[pay("alice", 10, options={"notify": False, "speed": 9})], [pay("alice", 10, options={"speed": "fast"})]],
        [pay("alice", 10, options={"notify": False, "speed": "fast"})],
        2,
    ),
    "a field left out beside a change": ([[DRY], [TO_BOB]], [TO_BOB], 3),
    "a field swapped for another": ([[DRY], [pay("alice", 10, "EUR", memo="test")], [DRY]], [], 3),
    "a field corrected earlier, then left out": (
        [[pay("alice", "ten", "euro")], [pay("alice", "ten", "EUR")], [pay("alice", 10)]],
        [EUR],
        3,
    ),
    "a field that two calls could give": ([[pay("alice", "ten"), pay("bob", "five")], [call("pay", amount=5)]], [], 3),
    "a faulty field left out": ([[EURO], [pay("alice", 10)]], [pay("alice", 10)], 2),
    "an undeclared key is not kept": ([[call("pay", to="alice", sum=10)], [pay("alice", 10)]], [pay("alice", 10)], 2),
    "a repair is no change": ([[pay("alice", "10", "euro")], [EUR]], [EUR], 2),
    "an added field": ([[EURO], [pay("alice", 10, "EUR", memo="x")]], [pay("alice", 10, "EUR", memo="x")], 2),
}
CASES = NOTHING_RUNS_TWICE | THE_LATEST_WORD_WINS | WHAT_HAD_NO_FAULT_STAYS


def as_seen(calls):
    return [(item.name, json.loads(item.arguments)) for item in calls]


def says(*replies):
    return [Says(*calls) for calls in replies]


@pytest.mark.parametrize(("replies", "delivered", "attempts"), CASES.values(), ids=CASES)
def test_what_the_app_gets(play, replies, delivered, attempts):
    played = play(*says(*replies), tools=TOOLS)
    assert (played.calls, played.attempts) == (as_seen(delivered), attempts)


def test_the_model_is_told_what_it_changed_and_so_is_the_app(play):
    played = play(*says([DRY], [TO_BOB]), tools=TOOLS)
    for line in ('/to: was "alice"; got "bob"', "/amount: was 10; got 1000", "/dry_run: was true, and is now left out"):
        assert line in played.told(2)
    assert [change["path"] for change in played.report["changed"]] == ["/to", "/amount", "/dry_run"]
    assert played.ended.calls[0].changed == ("to", "amount", "dry_run")


def test_a_field_that_came_before_the_damage_in_broken_json_is_kept(api):
    broken = Call("pay", '{"dry_run": true, "to": "alice", "amount": 2*5}')
    played = Playbook(api.api, stream=True)(*says([broken], [pay("alice", 10)]), tools=TOOLS)
    assert (played.calls, played.attempts) == (as_seen([pay("alice", 10, dry_run=True)]), 2)


def test_a_kept_field_is_a_named_repair(play):
    played = play(*says([DRY], [EUR]), tools=TOOLS)
    assert played.report["repairs"] == [{"tool": "pay", "path": "/dry_run", "repair": "kept-field"}]
    assert "changed" not in played.report


@pytest.mark.parametrize("on_exhausted", ["auto", "passthrough"])
@pytest.mark.parametrize(
    "retry",
    [TO_BOB, pay("bob", 10, "euro"), pay("alice", 10, "EUR", options={"notify": True})],
    ids=["changed", "changed and still wrong", "added"],
)
def test_a_critical_field_that_had_no_fault_never_changes(play, retry, on_exhausted):
    policy = {"fields": {name: {"critical": True} for name in ("to", "options.notify")}}
    played = play(
        *says([EURO], [retry]), tools=TOOLS, policies={"pay": policy}, max_retries=4, on_exhausted=on_exhausted
    )
    assert (played.calls, played.outcome) == ([], "exhausted")
    assert "must" in played.told(2)


def test_a_critical_field_that_had_a_fault_may_be_corrected(play):
    played = play(*says([EURO], [EUR]), tools=TOOLS, policies={"pay": {"fields": {"currency": {"critical": True}}}})
    assert (played.calls, played.attempts) == (as_seen([EUR]), 2)


def test_a_rule_with_no_field_frees_the_fields_that_it_reads_and_no_others(play):
    policies = {"pay": {"rules": [{"check": "args.amount < 100"}]}}
    assert play(*says([pay("alice", 500)], [pay("alice", 50)]), tools=TOOLS, policies=policies).attempts == 2
    assert play(*says([pay("alice", 500)], [pay("bob", 50)]), tools=TOOLS, policies=policies).attempts == 3


def test_a_default_is_not_the_models_word(play):
    fields = PAY["parameters"]["properties"] | {"dry_run": {"type": "boolean", "default": False}}
    tools = [PAY | {"parameters": PAY["parameters"] | {"properties": fields}}]
    kept = play(*says([DRY], [EUR]), tools=tools, policies={"pay": {}})
    assert (kept.calls[0][1]["dry_run"], kept.attempts) == (True, 2)
    given = play(*says([EURO], [pay("alice", 10, "EUR", dry_run=True)]), tools=tools, policies={"pay": {}})
    assert (given.calls[0][1]["dry_run"], given.attempts) == (True, 2)


def test_fields_that_exclude_each_other_are_not_mixed(play):
    either = tool("find", email="string", limit="integer") | {"name": "find"}
    either["parameters"]["not"] = {"required": ["email", "limit"], "properties": {"limit": {"const": 0}}}
    played = play(*says([call("find", email="a", limit="x")], [call("find", limit=0)]), tools=[either])
    assert (played.calls, played.attempts) == ([("find", {"limit": 0})], 3)


def test_an_unconfirmed_change_is_not_passed_through(play):
    assert play(*says([EURO], [TO_BOB]), tools=TOOLS, max_retries=1, on_exhausted="passthrough").calls == []


def test_each_call_is_answered_as_it_stands(play):
    played = play(*says([BAD, LIMA], [GOOD]), tools=TOOLS)
    rejected, accepted = played.requests[1].feedback
    assert "/days" in rejected
    assert "has not run yet" in accepted


def test_a_call_that_the_retry_left_unanswered_is_brought_up_again(play):
    assert "/days" in play(*says([LIMA, BAD], [LIMA]), tools=TOOLS).told(2)


def test_calls_that_do_not_go_out_count_as_withdrawn(play):
    played = play(*says([BAD_BACKUP, DELETE_D], [QUESTION]), tools=TOOLS)
    assert [event.outcome for event in played.ended.calls[:2]] == ["withdrawn", "withdrawn"]


def test_ids_stay_distinct_when_the_server_numbers_its_calls(play):
    played = play(*says([replace(LIMA, id="call_0"), replace(BAD, id="call_1")], [replace(GOOD, id="call_0")]))
    assert b"call_0" in played.body
    assert len({item.wire.get("call_id", item.wire.get("id")) for item in played.turn.calls}) == 2
