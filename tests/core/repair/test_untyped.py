"""A value from markup is text until the schema gives it a type."""

import json

import pytest

from tests.support.checking import holding, leak_in, verdict_on
from tests.support.readings import ASKED, CRITICAL, NUMBER, TEXT, WHOLE, Case, assert_delivers, codes, fields, record

UNTYPED = {
    "beside a value that has a type": Case(
        record(v=WHOLE, w={"type": ["string", "integer"]}), {"v": "1", "w": "2"}, {"v": 1, "w": "2"}, untyped="v"
    ),
    "text that may be a number": Case(holding({"type": ["string", "integer"]}), {"v": "1"}, ASKED, untyped="v"),
    "text for a text": Case(holding(TEXT), {"v": "true"}, {"v": "true"}, untyped="v"),
    "quotes are part of the text": Case(holding(TEXT), {"v": '"a"'}, {"v": '"a"'}, untyped="v"),
    "null for an optional number": Case(record(v=WHOLE), {"v": "null"}, {}, untyped="v"),
    "null for a nullable number": Case(holding({"type": ["integer", "null"]}), {"v": "null"}, {"v": None}, untyped="v"),
    "text that fits nothing is not left out": Case(record(v=WHOLE), {"v": "true"}, ASKED, untyped="v"),
    "a critical number": Case(holding(NUMBER), {"v": "1.250"}, {"v": 1.25}, fields(v=CRITICAL), "v"),
    "thousands for a whole number": Case(holding(WHOLE), {"v": "10.000"}, ASKED, untyped="v"),
    "under a misspelt key": Case(record(userId=TEXT), {"user_id": "1"}, {"userId": "1"}, untyped="user_id"),
    "beside a field that is spelt alike": Case(record(v=TEXT, V=WHOLE), {"v": "1"}, {"v": "1"}, untyped="v"),
    "an entry of a map": Case(
        {"additionalProperties": {"type": ["integer", "null"]}}, {"v": "null"}, {"v": None}, untyped="v"
    ),
}


@pytest.mark.parametrize("case", UNTYPED.values(), ids=UNTYPED)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_a_number_in_markup_has_a_decimal_point_only_where_it_may_have_decimals():
    assert codes(verdict_on({"v": "10.000"}, holding(WHOLE), frozenset("v"))) == ["type"]
    assert verdict_on({"v": "10.000"}, holding(NUMBER), frozenset("v")).arguments == '{"v": 10.000}'


@pytest.mark.parametrize(
    ("field", "written", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, "true", "true"),
        ({"type": "string"}, "a &amp; <b>", "a &amp; <b>"),
        ({"type": "boolean"}, "true", True),
        ({"type": "array"}, '["a"]', ["a"]),
    ],
)
def test_an_untyped_value_gets_its_type_from_the_schema(field, written, value):
    (call,) = leak_in(f'<invoke name="get_time"><parameter name="v">{written}</parameter></invoke>').calls
    assert json.loads(verdict_on(call.arguments, holding(field), call.untyped).arguments) == {"v": value}


def test_an_untyped_value_with_two_readings_is_reprompted():
    (call,) = leak_in('<invoke name="get_time"><parameter name="v">3</parameter></invoke>').calls
    assert codes(verdict_on(call.arguments, holding({"type": ["string", "integer"]}), call.untyped)) == ["untyped"]
