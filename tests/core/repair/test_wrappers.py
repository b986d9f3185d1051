"""Arguments inside one more object."""

import json

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import ASKED, OBJECT, TEXT, WHOLE, Case, assert_delivers, codes, either, fields, record

OPEN = {"type": "object", "properties": {"room": TEXT, "seats": WHOLE}}
NEEDY = OPEN | {"required": ["room", "seats"]}
BOOKING = {"room": "Oak", "seats": 4}


def beside(**fields):
    return {"type": "object", "properties": OPEN["properties"] | fields}


@pytest.mark.parametrize("schema", [OPEN, NEEDY, NEEDY | {"additionalProperties": False}])
@pytest.mark.parametrize(
    "sent",
    [
        {"payload": BOOKING},
        {"object": BOOKING},
        {"F": BOOKING},
        {"params": BOOKING, "arguments": ""},
        {"name": "f", "input": json.dumps(BOOKING)},
        {"function": "f", "arguments": BOOKING},
        {"arguments": BOOKING},
    ],
)
def test_a_usual_name_or_the_tools_own_is_a_wrapper(schema, sent):
    verdict = verdict_on(sent, schema)
    assert (json.loads(verdict.arguments), verdict.faults) == (BOOKING, [])
    assert [repair.name for repair in verdict.repairs] == ["wrapper"]


@pytest.mark.parametrize("schema", [OPEN, NEEDY])
@pytest.mark.parametrize("key", ["keep", "all_but", "not_in", "außer", "booking"])
def test_any_other_key_around_the_fields_is_asked_about(schema, key):
    verdict = verdict_on({key: BOOKING}, schema)
    assert (verdict.repairs, verdict.faults[-1].code, verdict.faults[-1].path) == ([], "nested-arguments", (key,))


def test_a_fault_inside_a_wrapper_is_the_one_reported():
    verdict = verdict_on({"payload": {"room": "Oak", "floor": 2}, "arguments": ""}, NEEDY)
    assert [(fault.code, fault.path) for fault in verdict.faults] == [("required", ("seats",))]


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (OPEN | {"additionalProperties": {"type": "object"}}, {"monday": BOOKING}),
        (beside(filter={"type": "object"}), {"filters": BOOKING}),
        (NEEDY, {"function": "g", "arguments": BOOKING}),
        (beside(function=TEXT), {"function": "f", "arguments": BOOKING}),
        (beside(rooms={"type": "array", "items": OPEN}), {"booking": BOOKING}),
        (beside(previous=OPEN), {"old": BOOKING}),
        (beside(labels={"type": "object"}), {"tags": BOOKING}),
        (OPEN, {"exclude": BOOKING}),
        (OPEN, {"trace": {"room": "Oak", "span": 7}}),
        (OPEN, {"object": {}}),
        (NEEDY, {"object": BOOKING, "arguments": "now"}),
        (NEEDY, {"guest": {"room": "Oak", "age": 30, "city": "Oslo"}}),
    ],
)
def test_a_key_that_may_mean_something_is_no_wrapper(schema, sent):
    verdict = verdict_on(sent, schema)
    assert (json.loads(verdict.arguments), verdict.repairs) == (sent, [])


def test_a_key_beside_the_wrapper_may_repeat_a_field_but_not_contradict_it():
    schema = {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a", "b"]}
    assert verdict_on({"args": {"a": 1, "b": 2}, "b": 2}, schema).arguments == '{"a": 1, "b": 2}'
    assert verdict_on({"args": {"a": 1, "b": 2}, "b": 3}, schema).outcome == "invalid"


WRAPPERS = {
    "under an operator that negates": Case(holding(WHOLE), {"$not": {"v": 1}}, ASKED),
    "a usual name, around mostly other keys": Case(
        holding(WHOLE), {"args": {"v": 1, "a": 2, "b": 3}}, {"v": 1, "a": 2, "b": 3}
    ),
    "a usual name that is an alias": Case(
        record(v=WHOLE, tuning=OBJECT),
        {"args": {"v": 1}},
        {"tuning": {"v": 1}},
        fields(tuning={"key_aliases": ["args"]}),
    ),
    "a part of a field's name": Case(record("v", v=WHOLE, extra_command_args=OBJECT), {"args": {"v": 1}}, ASKED),
    "a field's name and more": Case(record("v", v=WHOLE, arg=OBJECT), {"arguments": {"v": 1}}, ASKED),
    "nearly a field's name": Case(record("v", v=WHOLE, argv=OBJECT), {"args": {"v": 1}}, ASKED),
    "unlike any field's name": Case(record("v", v=WHOLE, tuning=OBJECT), {"args": {"v": 1}}, {"v": 1}),
    "valid, where keys are kept": Case(
        record(v=WHOLE), {"args": {"v": 1}}, {"args": {"v": 1}}, {"unknown_keys": "keep"}
    ),
    "valid, as an entry of a map": Case(
        either(record(v=WHOLE) | {"additionalProperties": OBJECT}, holding(WHOLE)),
        {"args": {"v": 1}},
        {"args": {"v": 1}},
    ),
    "under the tool's name": Case(holding(WHOLE), {"f": {"v": 1}}, {"v": 1}),
    "beside the tool's name": Case(holding(WHOLE), {"name": "f", "arguments": '{"v": 1}'}, {"v": 1}),
    "beside another name": Case(holding(WHOLE), {"name": "g", "arguments": {"v": 1}}, ASKED),
    "beside another key": Case(holding(WHOLE), {"arguments": {"v": 1}, "dry_run": True}, ASKED),
    "under a key that negates": Case(holding(WHOLE), {"not": {"v": 1}}, ASKED),
    "around a list": Case(holding(WHOLE), {"arguments": [1]}, ASKED),
    "where any key is taken": Case({"minProperties": 2}, {"arguments": {"v": 1, "w": 2}}, ASKED),
}


@pytest.mark.parametrize("case", WRAPPERS.values(), ids=WRAPPERS)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_a_field_named_like_a_wrapper_is_not_unwrapped():
    schema = {"type": "object", "properties": {"arguments": TEXT, "v": WHOLE}}
    assert codes(verdict_on({"arguments": {"v": 1}}, schema)) == ["type"]
