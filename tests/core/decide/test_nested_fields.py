"""A change to what had no fault is noticed, also inside lists and objects, and before the damage in broken JSON.

Each row is a first call, its retry, and the paths that the model had to stand by.
"""

import json

import pytest

from tests.support.playbook import Playbook
from tests.support.results import exhausted, reprompted, result_of
from tests.support.script import Call, Says, call
from tests.support.tools import tool

LINE = tool("", sku="string", count="integer", note="string")["parameters"]
LINES = {"type": "array", "items": LINE}
ORDER = tool(
    "order",
    ["day"],
    lines=LINES,
    gift=LINE,
    tags={"type": "array", "items": {"type": "integer"}},
    day="integer",
    memo="string",
    anything={},
)
A, B, WRONG = {"sku": "a", "count": 1}, {"sku": "b", "count": 2}, {"sku": "a", "count": "x"}
SOON, DAY = {"day": "soon"}, {"day": 1}

LISTS = {
    "an item's fault is corrected": ({"lines": [WRONG, B]} | DAY, {"lines": [A, B]} | DAY, []),
    "another item changes": (
        {"lines": [WRONG, B]} | DAY,
        {"lines": [A, B | {"count": 9}]} | DAY,
        ["/lines/1/count"],
    ),
    "an item's field is left out": (
        {"lines": [WRONG, B]} | DAY,
        {"lines": [A, {"sku": "b"}]} | DAY,
        ["/lines/1/count"],
    ),
    "an item vanishes": ({"lines": [WRONG, B]} | DAY, {"lines": [A]} | DAY, ["/lines"]),
    "an item appears": ({"tags": [1]} | SOON, {"tags": [1, 2]} | DAY, ["/tags"]),
    "a list becomes a text": ({"anything": ["a"]} | SOON, {"anything": "a"} | DAY, ["/anything"]),
    "a text becomes a list": ({"anything": "a"} | SOON, {"anything": ["a"]} | DAY, ["/anything"]),
    "an object becomes a text": ({"anything": A} | SOON, {"anything": "a"} | DAY, ["/anything"]),
}
LEFT_OUT = {
    "a list whose items were all wrong": ({"lines": [{"count": "x"}]}, DAY, []),
    "a faultless list": ({"lines": [A]} | SOON, DAY, ["/lines"]),
    "an object that was partly wrong": ({"gift": WRONG}, DAY, ["/gift"]),
    "an object that was all wrong": ({"gift": {"count": "x"}}, DAY, []),
    "a list that was partly wrong": ({"tags": [1, "x"]}, DAY, ["/tags"]),
    "a list that was all wrong": ({"tags": ["x"]}, DAY, []),
    "an undeclared key of an item": ({"lines": [A | {"hue": 1}]} | SOON, {"lines": [A]} | DAY, []),
    "an undeclared key of an object": ({"gift": A | {"hue": 1}} | SOON, {"gift": A} | DAY, []),
}
BROKEN = {
    "a text with an inner quote binds nothing": ('{"day": 1, "memo": "say "hi""}', DAY, []),
    "nor if a comma ends the whole": ('{"day": 1, "memo": "say "hi"",', DAY, []),
    "the first field": ('{"memo": "m", "day": 2*5}', DAY, ["/memo"]),
    "the first field changes": ('{"memo": "m", "day": 2*5}', DAY | {"memo": "n"}, ["/memo"]),
    "a field before a cut": ('{"memo": "m", "day": 1', DAY, ["/memo"]),
    "a text with an inner quote": ('{"memo": "say "hi"", "day": 1}', DAY | {"memo": 'say "hi"'}, []),
    "a key with two values": ('{"day": 2, "memo": "m", "day": 3}', DAY, ["/memo"]),
    "a text with doubtful escapes": (r'{"memo": "C:\new", "anything": "\x41"}', DAY, []),
    "the second of two objects": ('{"memo": "m", "day": 2}{"day": 3}', DAY, ["/day"]),
    "no object at all": ('[{"memo": "m"}]', DAY, []),
}
CASES = LISTS | LEFT_OUT | BROKEN


def ordering(arguments):
    return Says(Call("order", arguments if isinstance(arguments, str) else json.dumps(arguments)))


def changed(played):
    return [change["path"] for change in played.report.get("changed", [])]


@pytest.mark.parametrize(("first", "retry", "paths"), CASES.values(), ids=CASES)
def test_what_the_app_gets(first, retry, paths):
    played = Playbook()(ordering(first), ordering(retry), tools=[ORDER])
    assert (played.calls, changed(played)) == ([("order", retry)], paths)
    assert played.attempts == (3 if paths else 2)


@pytest.mark.parametrize(
    ("retry", "paths"),
    [({"lines": [A]}, []), ({"lines": [B]}, ["/lines/0/sku"]), ({}, ["/lines"])],
    ids=["that field", "another field", "the whole list"],
)
def test_a_rule_about_the_items_of_a_list_frees_their_field(retry, paths):
    policies = {"order": {"rules": [{"check": "args.lines.all(line, line.count < 5)", "field": "lines.*.count"}]}}
    replies = ordering({"lines": [A | {"count": 9}]} | DAY), ordering(retry | DAY)
    played = Playbook()(*replies, tools=[ORDER], policies=policies)
    assert (played.calls, changed(played)) == ([("order", retry | DAY)], paths)


def test_a_nested_default_is_not_the_models_word():
    offered = tool("order", day="integer", gift=tool("", sku="string", count={"default": 1})["parameters"])
    retry = {"gift": {"sku": "a", "count": 2}} | DAY
    played = Playbook()(
        ordering({"gift": {"sku": "a"}} | SOON), ordering(retry), tools=[offered], policies={"order": {}}
    )
    assert (played.calls, played.attempts) == ([("order", retry)], 2)


def test_a_field_that_the_model_adds_once_it_was_asked_is_asked_about_too():
    first, added = {"memo": "m"} | SOON, {"memo": "n", "tags": [1]} | DAY
    other = added | {"tags": [2]}
    assert result_of(Playbook()(*map(ordering, [first, added, other]), tools=[ORDER])) == exhausted()


def test_a_text_cut_by_the_limit_is_not_carried_over():
    cut = Says(Call("order", '{"day": 1, "memo": "half a sen"}'), cut=True)
    assert Playbook()(cut, ordering(DAY), tools=[ORDER]).calls == [("order", DAY)]


@pytest.mark.parametrize(("item", "is_delivered"), [(A, True), (A | {"sku": "c"}, False)], ids=["dropped", "new"])
def test_too_long_a_list_may_lose_items_but_gain_no_critical_value(item, is_delivered):
    offered, policy = tool("order", lines=LINES | {"maxItems": 1}), {"fields": {"lines.*.sku": {"critical": True}}}
    replies = ordering({"lines": [A, B]}), ordering({"lines": [item]})
    played = Playbook()(*replies, tools=[offered], policies={"order": policy})
    assert result_of(played) == (reprompted(call("order", lines=[item])) if is_delivered else exhausted())
