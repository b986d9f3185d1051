"""When a schema's default is filled in, and when a null or a placeholder is left out."""

import json

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from tests.support.checking import holding, verdict_on
from tests.support.readings import (
    ASKED,
    CRITICAL,
    NUMBER,
    WHOLE,
    Case,
    assert_delivers,
    codes,
    delivered,
    delivered_by,
    fields,
    list_of,
    record,
    spec_of,
    under_policy,
)
from tool_registry.forms import read_tool

DEFAULTS = {
    "a registered default is filled": Case(record(v=WHOLE | {"default": 5}), {}, {"v": 5}, {}),
    "a registered null is not": Case(record(v={"type": ["integer", "null"], "default": None}), {}, {}, {}),
    "an invalid default is not": Case(holding(WHOLE | {"default": "any"}), {}, ASKED),
    "a critical field gets none": Case(holding(WHOLE | {"default": 5}), {}, ASKED, fields(v=CRITICAL)),
    "a default gets its own defaults": Case(
        record(v=record(n=WHOLE | {"default": 1}) | {"default": {}}),
        {},
        {"v": {"n": 1}},
        fields(v__n={"key_aliases": ["m"]}),
    ),
    "a null for a critical field is not left out": Case(record(v=WHOLE), {"v": None}, ASKED, fields(v=CRITICAL)),
    "nor is undefined": Case(record(v=WHOLE), '{"v": undefined}', ASKED, fields(v=CRITICAL)),
    "a placeholder may be an item": Case(record(v=list_of(WHOLE) | {"default": "any"}), {"v": "any"}, ASKED),
    "a placeholder may be a wrong option": Case(record(v=WHOLE | {"enum": [1], "default": "any"}), {"v": "any"}, ASKED),
    "a required field has no placeholder": Case(holding(NUMBER | {"default": "any"}), {"v": "any"}, ASKED),
}


@pytest.mark.parametrize("case", DEFAULTS.values(), ids=DEFAULTS)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_the_strict_forms_null_is_left_out_even_of_a_critical_field_but_not_of_a_required_one():
    spec = spec_of(record("a", a=WHOLE | {"default": 1}, b=WHOLE), fields(b=CRITICAL), strict=True)
    assert delivered_by(check('{"a": 2, "b": null}', spec)) == {"a": 2}
    assert delivered_by(check('{"a": null, "b": 1}', spec)) is ASKED


def test_of_two_defaults_the_registered_one_counts():
    registered = read_tool({"name": "f", "parameters": holding(WHOLE | {"default": 2})})
    spec = ToolSpec("f", json.dumps(holding(WHOLE | {"default": 1})).encode(), registered)
    assert delivered_by(check("{}", spec)) == {"v": 2}


def test_the_strict_forms_null_takes_the_default_of_a_field_that_only_the_registry_requires():
    registered = read_tool({"name": "f", "parameters": holding(WHOLE | {"default": 2})})
    spec = ToolSpec("f", json.dumps({"properties": {"v": WHOLE}}).encode(), registered, strict=True)
    assert delivered_by(check('{"v": null}', spec)) == {"v": 2}


@pytest.mark.parametrize(
    ("field", "default"),
    [(WHOLE, "any"), ({"type": "boolean"}, "either"), ({"anyOf": [NUMBER, {"type": "null"}]}, ""), (WHOLE, 0.1)],
)
def test_an_optional_field_that_holds_its_own_invalid_default_is_left_out(field, default):
    verdict = verdict_on({"v": default}, holding(field | {"default": default}, required=False))
    assert (delivered(verdict), [repair.name for repair in verdict.repairs]) == ({}, ["default-omitted"])


def test_no_other_invalid_value_is_left_out():
    year = WHOLE | {"default": "any"}
    optional = holding(year, required=False)
    assert codes(verdict_on({"v": "all"}, optional)) == ["type"]
    assert codes(verdict_on({"v": 5}, holding(WHOLE | {"maximum": 3, "default": 5}, required=False))) == ["maximum"]
    assert codes(verdict_on({"v": "any"}, holding({"enum": ["a"], "default": "any"}, required=False))) == ["enum"]
    assert codes(verdict_on({"v": "any"}, holding(year))) == ["type"]
    assert codes(under_policy({"v": "any"}, optional, critical=True)) == ["type"]
    assert codes(under_policy({"v": "any"}, optional, default_expr="2020")) == ["type"]
    assert delivered(verdict_on({"v": "5"}, holding(WHOLE | {"default": "5"}, required=False))) == {"v": 5}


def test_a_default_is_not_used_beside_a_key_that_may_hold_the_value():
    schema = record("unit", unit={"enum": ["C", "F"], "default": "C"})
    assert verdict_on({"scale": "F"}, schema).outcome == "invalid"
    assert json.loads(verdict_on({}, schema).arguments) == {"unit": "C"}


def test_an_optional_default_in_the_requests_schema_is_left_to_the_app():
    assert verdict_on("{}", holding(WHOLE | {"default": 5}, required=False)).outcome == "valid"
