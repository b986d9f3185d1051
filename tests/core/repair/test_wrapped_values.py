"""A value inside an object that repeats its field's name, and a list under `item`."""

import pytest

from tests.support.checking import holding
from tests.support.readings import (
    ASKED,
    CRITICAL,
    FLAG,
    OBJECT,
    TEXT,
    TEXTS,
    WHOLE,
    Case,
    assert_delivers,
    either,
    fields,
    list_of,
    record,
)

NULL = {"type": "null"}
PLACE = record(city=TEXT, zip=WHOLE)
CITY = record("city", city=TEXT)
# The schema of `v`, its value as sent, and its value as delivered.
VALUES = {
    "a boolean": (FLAG, {"v": False}, False),
    "twice, and quoted": (WHOLE, {"v": {"V": "3"}}, 3),
    "a field that may be null": (either(TEXT, NULL), {"v": "a"}, "a"),
    "a list": (TEXTS, {"v": ["a"]}, ["a"]),
    "an object": (CITY, {"v": {"city": "Oslo"}}, {"city": "Oslo"}),
    "an object that is valid either way": (PLACE, {"v": {"city": "Oslo"}}, ASKED),
    "a field of an entry": (list_of(PLACE), [{"zip": {"zip": 1}}], [{"zip": 1}]),
    "text, where the object would be invalid": (either(TEXT, record("x", x=TEXT)), {"v": "a"}, "a"),
    "a map keeps its key": (either(TEXT, OBJECT), {"v": "a"}, {"v": "a"}),
    "an entry keeps its field": (list_of(record(v=TEXT)), {"v": "a"}, [{"v": "a"}]),
    "another key": (TEXT, {"not": "a"}, ASKED),
    "a key beside it": (WHOLE, {"v": 3, "unit": "weeks"}, ASKED),
    "items": (list_of(WHOLE), {"item": ["1", 2]}, [1, 2]),
    "no items": (TEXTS, {"item": []}, []),
    "one item": (TEXTS, {"item": "Buy milk"}, ["Buy milk"]),
    "one object": (either(list_of(PLACE), NULL), {"item": {"city": "Oslo"}}, [{"city": "Oslo"}]),
    "lists in a list": (list_of(TEXTS), {"item": [{"item": ["a", "b"]}, {"item": "c"}]}, [["a", "b"], ["c"]]),
    "each entry on its own": (TEXTS, [{"item": "a"}, {"item": "b"}], ["a", "b"]),
    "one item or two": (TEXTS, {"item": "red, blue"}, ASKED),
    "one item or none": (TEXTS, {"item": ""}, ASKED),
    "one object, or a wrapper": (list_of(PLACE), {"item": {"item": [{"city": "Oslo"}]}}, ASKED),
    "a null item": (list_of(either(TEXT, NULL)), {"item": None}, ASKED),
    "one row or two": (list_of(list_of(WHOLE)), {"item": [1, 2]}, ASKED),
    "entries that may have any key": (list_of(OBJECT), {"item": [{"a": 1}]}, ASKED),
    "items and more": (TEXTS, {"item": ["a"], "mode": "remove"}, ASKED),
    "item, where no list is wanted": (TEXT, {"item": "a"}, ASKED),
}


@pytest.mark.parametrize(("field", "sent", "value"), VALUES.values(), ids=VALUES)
def test_what_the_app_gets(field, sent, value):
    assert_delivers(Case(holding(field), {"v": sent}, ASKED if value is ASKED else {"v": value}))


WRAPPED_PLACE = {"v": {"v": {"city": "Oslo"}}}
UNDER_POLICY = {
    "a critical value": Case(holding(WHOLE), {"v": {"v": 3}}, ASKED, fields(v=CRITICAL)),
    "a critical list": Case(holding(TEXTS), {"v": {"item": ["a"]}}, ASKED, fields(v=CRITICAL)),
    "a critical field within": Case(holding(CITY), WRAPPED_PLACE, ASKED, fields(v__city=CRITICAL)),
    "a rule sees the value": Case(holding(CITY), WRAPPED_PLACE, ASKED, {"rules": [{"check": "args.v.city == 'a'"}]}),
    "keys are kept": Case(holding(PLACE), WRAPPED_PLACE, WRAPPED_PLACE, {"unknown_keys": "keep"}),
    "the key is an alias": Case(
        holding(either(TEXT, record("city", city=TEXT))),
        {"v": {"v": "Oslo"}},
        {"v": {"city": "Oslo"}},
        fields(v__city={"key_aliases": ["v"]}),
    ),
}


@pytest.mark.parametrize("case", UNDER_POLICY.values(), ids=UNDER_POLICY)
def test_a_policy_has_its_say(case):
    assert_delivers(case)
