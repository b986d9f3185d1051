"""A value of the wrong type is converted only if it has one reading."""

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import (
    ASKED,
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    WHOLE,
    Case,
    assert_delivers,
    codes,
    delivered,
    either,
    list_of,
    record,
)

VALUES = {
    "a keyword after a description": Case(holding({"description": "V"} | WHOLE), {"v": "x"}, ASKED),
    "a wrong item where null is right": Case(holding(list_of({"type": ["integer", "null"]})), {"v": ["x"]}, ASKED),
    "a wrong value where null is right": Case({"properties": {"v": {"type": ["integer", "null"]}}}, {"v": "x"}, ASKED),
    "a described boolean": Case(holding(FLAG), {"v": {"type": "boolean", "description": "true"}}, {"v": True}),
    "a word is not null": Case(holding({"type": ["boolean", "null"]}), {"v": "maybe"}, ASKED),
    "a list as text, after a space": Case(holding(list_of(WHOLE)), {"v": " [1]"}, {"v": [1]}),
    "a word for no value is no item": Case(holding(list_of(TEXT)), {"v": "None"}, ASKED),
    "a flat list for a list of lists": Case(holding(list_of(list_of(WHOLE))), {"v": [1, 2]}, ASKED),
    "an object is an item": Case(holding(list_of(record(x=WHOLE))), {"v": {"x": 1}}, {"v": [{"x": 1}]}),
    "an empty object is no item": Case(holding(list_of(record(x=WHOLE))), {"v": {}}, ASKED),
    "an object of other keys is no item": Case(holding(list_of(record(x=WHOLE))), {"v": {"0": {"x": 1}}}, ASKED),
    "an item is the first of its list": Case(
        holding({"type": "array", "prefixItems": [{"enum": ["a, b"]}, WHOLE]}), {"v": "a, b"}, {"v": ["a, b"]}
    ),
    "an item that does not fit is no second reading": Case(
        holding(either(FLAG, list_of(WHOLE))), {"v": "true"}, {"v": True}
    ),
    "a number out of range is still a second reading": Case(
        holding(either(WHOLE | {"maximum": 1}, list_of(TEXT))), {"v": "5"}, ASKED
    ),
}


@pytest.mark.parametrize("case", VALUES.values(), ids=VALUES)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize("field", [WHOLE, NUMBER, {"type": "array", "items": WHOLE}, {"enum": [10, -250]}])
@pytest.mark.parametrize("sent", ["10.000", "-250.000"])
def test_a_dot_that_may_group_thousands_is_not_read_as_a_decimal_point(field, sent):
    assert codes(verdict_on({"v": sent}, holding(field))) == ["enum" if "enum" in field else "type"]


@pytest.mark.parametrize("sent", ["0.125", "1234.567", "10.00", "10.0000"])
def test_a_dot_that_can_group_nothing_is_a_decimal_point(sent):
    assert verdict_on({"v": sent}, holding(NUMBER)).arguments == f'{{"v": {sent}}}'


@pytest.mark.parametrize("separator", [*"،؛、，；・·፣՝\u037e၊।•｜\u3000\u2028", " and ", " & ", " #"])
def test_text_with_a_separator_of_any_script_is_not_one_item(separator):
    assert codes(verdict_on({"v": f"أحمد{separator}علي"}, holding(TEXTS))) == ["type"]


@pytest.mark.parametrize("sent", ["أحمد", "北京", "lib/net", "O’Brien", "v1.2"])
def test_text_with_no_separator_is_one_item(sent):
    assert delivered(verdict_on({"v": sent}, holding(TEXTS))) == {"v": [sent]}


@pytest.mark.parametrize("sent", ["São Paulo", "Milch und Eier", "red\u00a0wine", "a b"])
def test_text_with_spaces_is_no_list_of_one_unless_it_is_an_option(sent):
    assert codes(verdict_on({"v": sent}, holding(TEXTS))) == ["type"]
    options = {"type": "array", "items": {"enum": [sent, "other"]}}
    assert delivered(verdict_on({"v": sent}, holding(options))) == {"v": [sent]}


@pytest.mark.parametrize(
    ("field", "sent"),
    [
        (TEXT, {"type": "string", "description": "the room by the lift"}),
        (TEXT, {"type": "string", "description": "12"}),
        (WHOLE | {"description": "12"}, {"type": "integer", "description": "12"}),
        (WHOLE, {"type": "integer", "description": "12 or more"}),
        (WHOLE, {"type": "percent", "value": 12}),
        (WHOLE, {"type": ["integer"], "value": 12}),
        (WHOLE, {"type": "integer", "value": 12, "unit": "dozen"}),
    ],
)
def test_an_object_that_says_more_than_a_value_and_its_type_is_refused(field, sent):
    assert codes(verdict_on({"v": sent}, holding(field))) == ["type"]
