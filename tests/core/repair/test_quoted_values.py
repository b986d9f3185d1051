"""The string "null", and spaces or second quotes around a value that is no free text."""

import pytest

from tests.support.checking import holding
from tests.support.readings import (
    ASKED,
    CRITICAL,
    FLAG,
    NUMBER,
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
SENT = {"v": "null"}
OPTIONAL = record(v=WHOLE)
NULLS = {
    "a boolean": Case(record(v=FLAG), SENT, {}),
    "an object": Case(record(v=record(a=TEXT)), SENT, {}),
    "in an entry": Case(holding(list_of(OPTIONAL)), {"v": [SENT, {"v": "2"}]}, {"v": [{}, {"v": 2}]}),
    "a field that takes null": Case(holding(either(WHOLE, NULL)), SENT, {"v": None}),
    "an item that may be null": Case(holding(list_of(either(WHOLE, NULL))), {"v": [1, "null"]}, {"v": [1, None]}),
    "an item that may not": Case(holding(list_of(WHOLE)), {"v": [1, "null"]}, ASKED),
    "a field that takes text too": Case(record(v=either(WHOLE, TEXT, NULL)), SENT, SENT),
    "a list in which it is an option": Case(record(v=list_of({"enum": ["null", "a"]})), SENT, {"v": ["null"]}),
    "beside options that are words": Case(record(v={"enum": ["none", "low"]}), SENT, ASKED),
    "another word": Case(OPTIONAL, {"v": "none"}, ASKED),
    "a required field with a default": Case(holding(WHOLE | {"default": 5}), SENT, ASKED),
    "a registered default": Case(record(v=WHOLE | {"default": 5}), SENT, ASKED, {}),
    "a computed default": Case(OPTIONAL, SENT, ASKED, fields(v={"default_expr": "5"})),
    "a critical field": Case(record(v=either(WHOLE, NULL)), SENT, ASKED, fields(v=CRITICAL)),
    "a critical field within": Case(record(v=record(a=TEXT)), SENT, ASKED, fields(v__a=CRITICAL)),
    "a field that a rule reads": Case(OPTIONAL, SENT, ASKED, {"rules": [{"check": "args.v < 9"}]}),
    "a field that a rule reads in each entry": Case(
        record(all=list_of(OPTIONAL)), {"all": [SENT]}, ASKED, {"rules": [{"check": "args.all.all(e, e.v < 9)"}]}
    ),
    "a field that no rule reads": Case(record(v=WHOLE, w=WHOLE), SENT, {}, {"rules": [{"check": "args.w < 9"}]}),
}


@pytest.mark.parametrize("case", NULLS.values(), ids=NULLS)
def test_the_string_null_is_no_value_only_where_it_can_be_nothing_else(case):
    assert_delivers(case)


STATE = {"enum": ["in_progress", "done"]}


@pytest.mark.parametrize(
    ("field", "sent", "value"),
    [
        (STATE, " 'In Progress'\n", "in_progress"),
        (STATE, "“done”", "done"),
        (either(STATE, NULL), "done\r\n", "done"),
        (list_of(STATE), ['"done"', " done"], ["done", "done"]),
        (FLAG, "\nfalse\n", False),
        (NUMBER, '"2.5"', 2.5),
        (either(WHOLE, TEXT), " 3", " 3"),
        (TEXT, '"done"', '"done"'),
        (NUMBER, " 10.000", ASKED),
        (WHOLE, "1 000", ASKED),
        (WHOLE, " ", ASKED),
        (TEXTS, " red", ASKED),
        (STATE, '"done', ASKED),
        (STATE, '""done""', ASKED),
        (either(STATE, TEXTS), '"done"', ASKED),
        (either(WHOLE, NULL), '"null"', ASKED),
        ({"enum": [",", ", "]}, " ,", ASKED),
        ({"enum": ["a", "'a'"]}, '"a"', ASKED),
        ({"enum": ["", "a"]}, " ", ASKED),
        ({"enum": ["1m", "1h"]}, " 1M", ASKED),
    ],
)
def test_spaces_and_second_quotes_go_only_where_they_can_mean_nothing(field, sent, value):
    assert_delivers(Case(holding(field), {"v": sent}, ASKED if value is ASKED else {"v": value}))


def test_a_critical_value_is_not_trimmed():
    assert_delivers(Case(holding(WHOLE), {"v": " 3"}, ASKED, fields(v=CRITICAL)))
