"""Defaults that a policy computes, and the rules that then see them."""

import pytest

from proxy.core.check.arguments import check
from tests.support.checking import holding
from tests.support.readings import (
    ASKED,
    CRITICAL,
    TEXT,
    WHOLE,
    Case,
    assert_delivers,
    either,
    fields,
    list_of,
    record,
    spec_of,
    tagged,
)

COMPUTED = {
    "a default of an object is not one of each item": Case(
        holding(either(record(w=record(n=WHOLE)), list_of(record(n=WHOLE)))),
        {"v": [{}]},
        {"v": [{}]},
        fields(v__w__n={"default_expr": "1"}),
    ),
    "a computed default wins over the schema's": Case(
        record(v=WHOLE | {"default": 5}), {}, {"v": 2}, fields(v={"default_expr": "1 + 1"})
    ),
    "one default reads a later one": Case(
        record(a=WHOLE, b=WHOLE, c=WHOLE, d=WHOLE, e=WHOLE),
        {"e": 1},
        dict.fromkeys("abcde", 1),
        fields(**{name: {"default_expr": f"args.{source}"} for name, source in zip("abcd", "bcde", strict=True)}),
    ),
    "a default that reads an absent field": Case(
        record(a=WHOLE, b=WHOLE), {}, {}, fields(a={"default_expr": "args.b"})
    ),
    "a default of the wrong type": Case(
        record(a=WHOLE, b={}), {"b": "x"}, {"b": "x"}, fields(a={"default_expr": "args.b"})
    ),
    "a default of null": Case(record(a={}, b={}), {"b": None}, {"b": None}, fields(a={"default_expr": "args.b"})),
    "a default beside a key that may hold it": Case(holding(WHOLE), {"w": 7}, ASKED, fields(v={"default_expr": "1"})),
    "an optional default beside any key": Case(
        record(v=WHOLE), {"w": 7}, {"w": 7, "v": 1}, fields(v={"default_expr": "1"})
    ),
    "a required default": Case(holding(WHOLE), {}, {"v": 1}, fields(v={"default_expr": "1"})),
    "a default in each item that lacks it": Case(
        record(v=list_of(record(n=WHOLE))),
        {"v": [{}, {"n": 5}, {}]},
        {"v": [{"n": 1}, {"n": 5}, {"n": 1}]},
        {"fields": {"v.*.n": {"default_expr": "1"}}},
    ),
    "no object is made for a default": Case(record(v=record(n=WHOLE)), {}, {}, fields(v__n={"default_expr": "1"})),
    "a default in a critical object": Case(
        record(v=record(n=WHOLE)), {"v": {}}, {"v": {}}, fields(v=CRITICAL, v__n={"default_expr": "1"})
    ),
    "a default of the branch that fits": Case(
        holding(either(tagged("a", n=WHOLE), tagged("b"))),
        {"v": {"kind": "a"}},
        {"v": {"kind": "a", "n": 1}},
        fields(v__n={"default_expr": "1"}),
    ),
    "a default of another branch": Case(
        holding(either(tagged("a", n=WHOLE), tagged("b"))),
        {"v": {"kind": "b"}},
        {"v": {"kind": "b"}},
        fields(v__n={"default_expr": "1"}),
    ),
    "a rule that cannot be evaluated": Case(holding(WHOLE), {"v": 5}, ASKED, {"rules": [{"check": "[1][args.v] > 0"}]}),
    "a rule after one that is skipped": Case(
        record(v=WHOLE, w=WHOLE), {"v": 0}, ASKED, {"rules": [{"check": "args.w > 0"}, {"check": "args.v > 0"}]}
    ),
}


@pytest.mark.parametrize("case", COMPUTED.values(), ids=COMPUTED)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_rule_has_the_same_today_as_a_default(zone):
    policy = fields(v={"default_expr": "today"}) | {"timezone": zone, "rules": [{"check": "args.v == today"}]}
    assert check("{}", spec_of(holding(TEXT), policy)).outcome == "repaired"
