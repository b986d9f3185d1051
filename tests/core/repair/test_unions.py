"""A repair follows unions and conditions, and never chooses the branch."""

import json

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import (
    ASKED,
    DROP,
    FLAG,
    TEXT,
    TEXTS,
    WHOLE,
    Case,
    assert_delivers,
    closed,
    codes,
    either,
    list_of,
    record,
    tagged,
)

UNIONS = {
    "two readings are not null": Case(
        holding(either(holding(WHOLE), holding(list_of(TEXT)), {"type": "null"})), {"v": {"v": "1"}}, ASKED
    ),
    "a tag sent as a number": Case(either(tagged("1"), tagged("2")), {"kind": 2}, {"kind": "2"}),
    "valid in one branch as it is": Case(
        either(record(userId=TEXT), record(user_id=TEXT)), {"user_id": "a"}, {"user_id": "a"}
    ),
    "valid, with a misspelt key": Case(
        either(record(userId=TEXT), record("n", n=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and misspelt alike in both": Case(
        either(record(userId=TEXT), record(userId=TEXT, n=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and misspelt in two ways": Case(either(record(userId=TEXT), record(UserID=TEXT)), {"user_id": "a"}, ASKED),
    "valid, and one respelling does not fit": Case(
        either(record(userId=TEXT), record(UserID=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and no respelling fits": Case(either(record(userId=FLAG), record(UserID=WHOLE)), {"user_id": "a"}, ASKED),
    "valid, with a respelling that breaks it": Case(
        either(record(userId=WHOLE), record("n", n=WHOLE)), {"user_id": "a"}, ASKED
    ),
    "valid, with two defaults to choose from": Case(
        either(record(a=WHOLE | {"default": 1}), record(b=WHOLE | {"default": 2})), {}, {}, {}
    ),
    "one branch fits once repaired": Case(either(record("n", n=WHOLE), record("f", f=FLAG)), {"n": "1"}, {"n": 1}),
    "two branches fit once repaired": Case(either(holding(WHOLE), holding(list_of(TEXT))), {"v": "1"}, ASKED),
    "a dropped key does not choose the branch": Case(
        either(closed("a", a=WHOLE), closed("b", b=WHOLE)), {"a": 1, "c": 2}, ASKED, DROP
    ),
    "a tag chooses the branch for a default": Case(
        either(record("kind", "n", kind={"const": "a"}, n=WHOLE | {"default": 1}), tagged("b")),
        {"kind": "A"},
        {"kind": "a", "n": 1},
    ),
    "a choice among options is no tag": Case(
        either(
            record("n", mode={"enum": ["x", "y"]}, n=WHOLE | {"default": 1}), record("m", mode={"enum": ["p", "q"]})
        ),
        {"mode": "x"},
        ASKED,
    ),
    "a number is no tag": Case(
        either(record("kind", kind={"const": 1}), record("kind", kind={"const": 2})), {"kind": "2"}, {"kind": 2}
    ),
    "lists have no tag": Case(holding(either(list_of(WHOLE), list_of(FLAG))), {"v": ["1"]}, {"v": [1]}),
}


@pytest.mark.parametrize("case", UNIONS.values(), ids=UNIONS)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_a_default_does_not_choose_the_branch_of_a_union():
    delete = record("action", action={"const": "delete", "default": "delete"})
    rename = record("action", "to", action={"const": "rename"}, to={"type": "string"})
    assert verdict_on({}, {"anyOf": [delete, rename]}).outcome == "invalid"


def test_a_repair_that_switches_a_condition_is_followed_by_the_repairs_behind_it():
    schema = record(kind={"enum": ["box", "bag"]}) | {
        "if": record("kind", kind={"const": "box"}),
        "then": record(size={"type": "integer"}),
    }
    assert json.loads(verdict_on({"kind": "Box", "size": "3"}, schema).arguments) == {"kind": "box", "size": 3}


def test_branches_that_disagree_are_reprompted():
    assert codes(verdict_on({"v": "3"}, holding({"anyOf": [WHOLE, TEXTS]}))) == ["type"]
