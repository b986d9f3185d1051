"""Arguments inside one more object, and values inside a copy of their schema."""

import json

import pytest

from tests.support.checking import holding, verdict_on

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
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
    assert verdict_on({"v": sent}, holding(field)).faults


FILE = {"type": "object", "properties": {"path": TEXT, "content": TEXT}}


def test_a_json_file_that_the_server_parsed_gets_its_text_back_as_it_was_spelt():
    text = '{\n  "rate": 1.10,\n  "on":true\n}'
    verdict = verdict_on(f'{{"content": {text}, "path": "conf/app.json"}}', FILE)
    assert (json.loads(verdict.arguments)["content"], verdict.faults) == (text, [])


@pytest.mark.parametrize(
    ("path", "content"),
    [("app.py", {"a": 1}), ("a.json", ["{", "}"]), ("a.json", [{"type": "text", "text": "{}"}])],
)
def test_an_object_that_may_not_be_the_files_text_is_refused(path, content):
    assert verdict_on({"path": path, "content": content}, FILE).faults


def test_a_key_beside_the_wrapper_may_repeat_a_field_but_not_contradict_it():
    schema = {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a", "b"]}
    assert verdict_on({"args": {"a": 1, "b": 2}, "b": 2}, schema).arguments == '{"a": 1, "b": 2}'
    assert verdict_on({"args": {"a": 1, "b": 2}, "b": 3}, schema).outcome == "invalid"
