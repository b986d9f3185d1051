"""Keys that are misspelt, aliased or undeclared."""

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import (
    ASKED,
    CRITICAL,
    DROP,
    TEXT,
    WHOLE,
    Case,
    assert_delivers,
    codes,
    delivered,
    fields,
    record,
)

UNIT = {"enum": ["C", "F"], "default": "C"}
KEYS = {
    "a key that two fields resemble": Case(record(userId=TEXT, user_id=TEXT), {"UserID": "a"}, ASKED),
    "a key beside the field that it resembles": Case(record(v=TEXT), {"v": "a", "V": "b"}, {"v": "a", "V": "b"}),
    "the same, where keys are kept": Case(
        record(v=TEXT), {"v": "a", "V": "b"}, {"v": "a", "V": "b"}, {"unknown_keys": "keep"}
    ),
    "the same, where keys are dropped": Case(record(v=TEXT), {"v": "a", "V": "b"}, ASKED, DROP),
    "an alias beside its field": Case(record(v=TEXT), {"v": "a", "w": "b"}, ASKED, fields(v={"key_aliases": ["w"]})),
    "a reserved word that two fields resemble": Case(record("from_", From=TEXT, from_=TEXT), {"from": "a"}, ASKED),
    "a default beside a renamed key": Case(
        record("unit", unit=UNIT, userId=TEXT), {"user_id": "a"}, {"userId": "a", "unit": "C"}
    ),
    "a number that no absent field claims is dropped": Case(record(a=WHOLE, b=WHOLE), {"a": 1, "x": 2}, {"a": 1}, DROP),
    "an object that no absent field claims is dropped": Case(record(a=WHOLE), {"x": {"b": 1}}, {}, DROP),
    "a required field under another case claims nothing": Case(holding(WHOLE), {"V": 1, "x": 2}, {"v": 1}, DROP),
    "nothing is dropped from a critical object": Case(
        holding(record(a=WHOLE)), {"v": {"a": 1, "x": 2}}, ASKED, DROP | fields(v=CRITICAL)
    ),
    "an entry of a map keeps its key": Case(
        record(ID=WHOLE) | {"additionalProperties": TEXT}, {"id": "7"}, {"id": "7"}
    ),
}


@pytest.mark.parametrize("case", KEYS.values(), ids=KEYS)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_a_key_of_a_typed_map_stays_as_it_is():
    variables = {"properties": {"HTTP_PROXY": TEXT, "RETRIES": WHOLE}, "additionalProperties": TEXT}
    assert verdict_on({"http_proxy": "x"}, variables).outcome == "valid"
    assert delivered(verdict_on({"http_proxy": "x", "RETRIES": "3"}, variables)) == {"http_proxy": "x", "RETRIES": 3}
    assert codes(verdict_on({"retries": 3}, variables)) == ["misspelt-key"]
    assert delivered(verdict_on({"http_proxy": "x"}, variables | {"additionalProperties": {}})) == {"HTTP_PROXY": "x"}
