"""Each part of a registered tool's policy, mostly on the example tools."""

import pytest
from ruamel.yaml import YAML

from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call
from tests.support.server import EXAMPLES
from tests.support.tools import tool


def registered(offered, settings=None, **policy):
    """A function from a call to the arguments that the app gets, or else to the feedback that the model gets."""

    def outcome_of(sent):
        policies = {offered["name"]: policy}
        played = Playbook()(Says(sent), Says("I give up."), tools=[offered], policies=policies, **(settings or {}))
        return played.calls[0][1] if played.calls else played.told(1)

    return outcome_of


def example(name):
    document = YAML(typ="safe").load(EXAMPLES / f"{name}.yaml")
    return registered(document, **document.pop("policy"))


def test_today_follows_the_time_zone():
    plan, fields = tool("plan", day="string"), {"day": {"default_expr": "today"}}
    early, late = (registered(plan, timezone=f"Pacific/{zone}", fields=fields) for zone in ("Kiritimati", "Pago_Pago"))
    assert early(call("plan"))["day"] > late(call("plan"))["day"]


def test_a_broken_rule_is_reprompted_in_its_own_words():
    outcome_of = example("get_weather")
    feedback = outcome_of(call("get_weather", city="Oslo", start_date="2030-01-02", end_date="2030-01-01"))
    assert "/end_date: end_date must not be before start_date" in feedback
    assert "format" in outcome_of(call("get_weather", city="Oslo", start_date="tomorrow"))


def test_a_rule_is_skipped_when_its_field_is_absent():
    outcome_of = registered(tool("pick", low="number", high="number"), rules=[{"check": "args.low < args.high"}])
    assert outcome_of(call("pick", low=3)) == {"low": 3}
    assert outcome_of(call("pick", low=3, high=3.5)) == {"low": 3, "high": 3.5}
    assert "args.low < args.high" in outcome_of(call("pick", low=3, high=2.5))


def test_values_have_aliases_and_lists_are_never_trimmed():
    outcome_of = example("create_ticket")
    assert outcome_of(call("create_ticket", title="中", priority="中")) == {"title": "中", "priority": "medium"}
    too_many = call("create_ticket", title="t", priority="low", labels=list("abcdefghijk"))
    assert "at most 10 items" in outcome_of(too_many)


def test_defaults_are_filled_and_unknown_keys_dropped():
    got = example("search")(call("search", q="tea", page=3, sort="new"))
    assert got == {"query": "tea", "page": 3, "page_size": 20}


@pytest.mark.parametrize("arguments", ['"amount": "12.50"', '"Amount": 12.50', '"amount": 12.505', '"amount": null'])
def test_a_critical_field_is_never_converted_or_renamed(arguments):
    sent = Call("send_payment", f'{{"account": "1", "currency": "EUR", {arguments}}}')
    assert "it is invalid" in example("send_payment")(sent)


def test_critical_covers_what_is_nested_under_it():
    line = tool("", price={"type": "number"}, count={"type": "integer", "default": 1})["parameters"]
    outcome_of = registered(tool("order", lines={"type": "array", "items": line}), fields={"lines": {"critical": True}})
    assert "/lines/0/price" in outcome_of(call("order", lines=[{"price": "3"}]))
    assert "/lines" in outcome_of(call("order", lines={"price": 3}))
    assert outcome_of(call("order", lines=[{"price": 3}])) == {"lines": [{"price": 3}]}


def test_a_policy_reaches_each_item_of_a_list():
    line = tool("", size={"enum": ["small", "large"]})["parameters"]
    fields = {"lines.*.size": {"value_aliases": {"S": "small"}, "key_aliases": ["sz"]}}
    outcome_of = registered(tool("order", lines={"type": "array", "items": line}), fields=fields)
    got = outcome_of(call("order", lines=[{"size": "S"}, {"sz": "large"}]))
    assert got == {"lines": [{"size": "small"}, {"size": "large"}]}


@pytest.mark.parametrize(
    ("setting", "closed", "expected"),
    [("keep", True, {"a": 1, "b": 2}), ("drop", False, {"a": 1}), ("reprompt", False, None), (None, True, None)],
)
def test_unknown_keys(setting, closed, expected):
    got = registered(tool("f", closed=closed, a="integer"), {"unknown_keys": setting})(call("f", a=1, b=2))
    assert got == expected if expected else "/b: is not a declared field" in got


@pytest.mark.parametrize(
    ("required", "sent"),
    [(["currency"], {"money": "euros"}), ([], {"currency_code": "EUR"}), ([], {"step": "pay", "with": {"to": "a"}})],
    ids=["a required field is absent", "an option of an absent field", "a wrapper"],
)
def test_a_key_is_not_dropped_if_its_value_may_belong_to_an_absent_field(required, sent):
    pay = tool("pay", required, to="string", currency={"enum": ["EUR", "USD"], "default": "USD"})
    assert "is not a declared field" in registered(pay, unknown_keys="drop")(call("pay", **sent))
