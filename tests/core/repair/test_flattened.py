"""Keys that are paths into a declared object or list."""

import pytest

from tests.support.checking import verdict_on
from tests.support.readings import (
    ASKED,
    CRITICAL,
    DROP,
    FLAG,
    OBJECT,
    TEXT,
    TEXTS,
    WHOLE,
    Case,
    assert_delivers,
    codes,
    either,
    fields,
    list_of,
    record,
)

LINE = record(sku=TEXT, unitPrice=WHOLE, tags=TEXTS)
ORDER = record(lines=list_of(LINE), ship=record(city=TEXT, fast=FLAG), labels=OBJECT, tags=TEXTS, note=TEXT)
REFERRED = record(ship=either({"$ref": "#/$defs/to"}, {"type": "null"})) | {"$defs": {"to": record(city=TEXT)}}
CASES = {
    "lists in any order": Case(
        ORDER,
        {"lines[1].sku": "b", "lines[0].tags[0]": "red", "lines[0].sku": "a", "note": "x"},
        {"lines": [{"sku": "a", "tags": ["red"]}, {"sku": "b"}], "note": "x"},
    ),
    "other spellings of a step": Case(
        ORDER, {"tags.0": "a", "ship[city]": "Oslo"}, {"tags": ["a"], "ship": {"city": "Oslo"}}
    ),
    "with other repairs": Case(ORDER, {"Lines[0].unit_price": " 3"}, {"lines": [{"unitPrice": 3}]}),
    "below the top": Case(ORDER, {"lines": [{"tags[0]": "a"}]}, {"lines": [{"tags": ["a"]}]}),
    "in a wrapper": Case(ORDER, {"arguments": {"ship.fast": True}}, {"ship": {"fast": True}}),
    "through a reference and a union": Case(REFERRED, {"ship.city": "Oslo"}, {"ship": {"city": "Oslo"}}),
    "into a map": Case(ORDER, {"labels.team": "a"}, {"labels": {"team": "a"}}),
    "beside other nested fields": Case(
        ORDER, {"ship": {"city": "Oslo"}, "ship.fast": True}, {"ship": {"city": "Oslo", "fast": True}}
    ),
    "from markup": Case(
        ORDER,
        {"ship.fast": "true", "ship.city": "7"},
        {"ship": {"fast": True, "city": "7"}},
        untyped="ship.fast ship.city",
    ),
    "where keys are dropped": Case(ORDER, {"ship.fast": True}, {"ship": {"fast": True}}, DROP),
    "a path into text is just a key": Case(ORDER, {"note.txt": "a"}, {"note.txt": "a"}),
    "so is a key of a map": Case(ORDER | {"additionalProperties": TEXT}, {"ship.city": "a"}, {"ship.city": "a"}),
    "an alias comes first": Case(ORDER, {"ship.city": "a"}, {"note": "a"}, fields(note={"key_aliases": ["ship.city"]})),
    "a critical field": Case(ORDER, {"Lines[0].unit_price": 3}, ASKED, fields(**{"lines.*.unitPrice": CRITICAL})),
    "a rule sees the nested value": Case(ORDER, {"ship.fast": True}, ASKED, {"rules": [{"check": "!args.ship.fast"}]}),
    "a step that may be an index or a key": Case(record(v=either(TEXTS, OBJECT)), {"v.0": "a"}, ASKED),
    "a dot that may be part of a field's name": Case(
        record(v=record(a=record(b=TEXT), **{"a.b": TEXT})), {"v.a.b": "x"}, ASKED
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize(
    "sent",
    [
        {"tags[1]": "a"},
        {"tags[0]": "a", "tags[2]": "b"},
        {"tags[999999999]": "a"},
        {f"tags[{'9' * 5000}]": "a"},
        {"tags[-1]": "a"},
        {"tags[00]": "a"},
        {"tags[]": "a"},
        {"tags[0]": "a", "tags.0": "b"},
        {"tags": ["a"], "tags[0]": "b"},
        {"tags": ["a"], "tags[1]": "b"},
        {"ship": {"fast": False}, "ship.fast": True},
        {"ship": {"Fast": False}, "ship.fast": True},
        {"lines[0]": {"sku": "a"}, "lines[0].sku": "b"},
        {"lines[0].sku": "b", "lines[0]": {"sku": "a"}},
        {"lines.sku": "a"},
        {"ship.not.city": "Oslo"},
        {"ship.except": "Oslo"},
        {"labels.example.com": "a"},
        {"labels[0]": "a"},
    ],
    ids=lambda sent: " ".join(sent)[:40],
)
def test_a_path_with_no_one_reading_is_asked_about(sent):
    verdict = verdict_on(sent, ORDER)
    assert set(codes(verdict)) == {"flattened-key"}
    assert [fault.path for fault in verdict.faults] == [(key,) for key in sent if key not in ORDER["properties"]]
