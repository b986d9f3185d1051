"""Schemas go up in a form that upstream takes, and the reply is held to the real ones."""

import json

import pytest

from tests.support.playbook import Playbook
from tests.support.refusing import LLAMA_PATTERN, error, schema_sent
from tests.support.script import Says, call
from tests.support.tools import asking_for, tool

TEXT, ANY = {"type": "string"}, {"description": "Any JSON value."}
PLACE = {"type": "object", "properties": {"city": TEXT}, "required": ["city"]}
GEMINI_ENUM = (
    "Invalid value at 'tools[0].function_declarations[0].parameters.properties[0].value.enum[0]' (TYPE_STRING)"
)
UNKNOWN = "The request is not acceptable."


def nested(field):
    """A tool's parameters, with the field's schema two levels down."""
    return tool("f", rows={"type": "array", "items": {"type": "object", "properties": {"a": field}}})["parameters"]


# The error, the schema as the app has it, and as it goes up.
CASES = {
    "schema-ref": (
        "reference to undefined schema at properties.rows",
        nested({"$ref": "#/$defs/a~1b", "description": "Where."}) | {"$defs": {"a/b": PLACE}},
        nested(PLACE | {"description": "Where."}),
    ),
    "schema-boolean": ("Unrecognized schema: true", nested(True), nested(ANY)),
    "schema-enum": (
        GEMINI_ENUM,
        nested({"type": "integer", "enum": [90, 180]}),
        nested({"type": "integer", "description": "Must be one of: 90, 180"}),
    ),
    "schema-type": (
        "At path 'properties.a': type is not defined",
        nested({"enum": ["x"]}),
        nested({"enum": ["x"]} | TEXT),
    ),
    "schema-properties": (
        "In context=('properties', 'a'), object schema missing properties",
        nested({"type": "object"}),
        nested({"type": "object", "properties": {}, "additionalProperties": True}),
    ),
    "schema-required": (
        "cannot unmarshal bool into Go struct field ToolFunctionParameters.properties.required of type []string",
        {"type": "object", "properties": {"rows": {"type": "array", "items": TEXT, "required": True}}},
        tool("f", ["rows"], rows={"type": "array", "items": TEXT})["parameters"],
    ),
}


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "guessed"])
@pytest.mark.parametrize("healing", CASES)
def test_each_fault_is_healed_however_deep_it_stands(play, healing, is_named):
    wording, given, sent = CASES[healing]
    tools = [{"name": "f", "parameters": given}]
    played = play(error(wording if is_named else UNKNOWN), Says(call("f", rows=[])), tools=tools)
    assert (schema_sent(played.requests[1]), played.report["healed"]) == (sent, [healing])
    assert played.calls == [("f", {"rows": []})]


@pytest.mark.parametrize(
    ("wording", "given"),
    [
        ("tools.0.custom.input_schema.type: Field required", {}),
        ("schema must be a JSON Schema of 'type: \"object\"', got 'type: \"None\"'", None),
        ("In context=(), object schema missing properties", {"type": "object"}),
        ("Value looks like object, but can't find closing '}' symbol", {"type": "object", "properties": []}),
    ],
)
def test_a_tool_with_no_fields_becomes_an_empty_object(play, wording, given):
    played = play(error(wording), Says(call("f")), tools=[{"name": "f", "parameters": given}])
    assert (schema_sent(played.requests[1]), played.calls) == ({"type": "object", "properties": {}}, [("f", {})])


def test_gemini_gets_no_schema_for_a_tool_that_takes_nothing():
    refusal = error("function_declarations[0].parameters.properties: should be non-empty for OBJECT type")
    played = Playbook()(refusal, Says(call("f")), tools=[tool("f"), tool("g", a="string")])
    assert [sent["function"] for sent in played.requests[1].json["tools"]] == [{"name": "f"}, tool("g", a="string")]
    assert played.calls == [("f", {})]


@pytest.mark.parametrize("profile", ["app", "agent"])
@pytest.mark.parametrize("angle", [{"type": "integer", "enum": [90, 180]}, {"enum": [90, 180]}], ids=["typed", "bare"])
def test_an_enum_of_numbers_still_holds_and_a_quoted_one_arrives_as_a_number(play, angle, profile):
    replies = error(GEMINI_ENUM), Says(call("turn", angle=45)), Says(call("turn", angle="90"))
    played = play(*replies, tools=[tool("turn", angle=angle)], profile=profile)
    assert (played.calls, played.attempts) == ([("turn", {"angle": 90})], 3)


def test_a_field_that_is_false_is_not_shown_and_still_forbidden(play):
    replies = error("Unrecognized schema: false"), Says(call("f", a=1, b="x")), Says(call("f", b="x"))
    played = play(*replies, tools=[tool("f", a=False, b="string")])
    assert (schema_sent(played.requests[1]), played.calls) == (tool("f", b="string")["parameters"], [("f", {"b": "x"})])


def test_a_reference_to_itself_ends_in_its_type_and_still_holds(play):
    tree = tool("f", ["name"], name="string", child={"$ref": "#"})
    bad, good = call("f", name="a", child={}), call("f", name="a", child={"name": "b"})
    played = play(error("Unsupported ref: #"), Says(bad), Says(good), tools=[tree])
    assert schema_sent(played.requests[1]) == tool("f", ["name"], name="string", child="object")["parameters"]
    assert played.calls == [("f", {"name": "a", "child": {"name": "b"}})]


def test_references_that_multiply_stay_small():
    def level(number):
        return {"type": "object", "properties": {key: {"$ref": f"#/$defs/{number + 1}"} for key in "abcdefgh"}}

    bomb = level(0) | {"$defs": {str(number): level(number) for number in range(1, 60)}}
    played = Playbook()(error("Unsupported ref"), Says("Done."), tools=[{"name": "f", "parameters": bomb}])
    first, second = played.requests
    assert (b"$ref" in second.body, len(second.body) < 10 * len(first.body), played.text) == (False, True, "Done.")


def test_an_answers_schema_is_loosened_too_and_still_holds(play):
    schema = tool("", ["code"], code={"type": "string", "pattern": "[0-9]"})["parameters"]
    replies = error(LLAMA_PATTERN), Says('{"code": "x"}'), Says('{"code": "7"}')
    played = play(*replies, tools=[], request=asking_for(play.api, schema))
    assert (json.loads(played.text), played.report["healed"]) == ({"code": "7"}, ["schema-pattern"])
    assert b'"description":"Must match the regular expression [0-9]"' in played.requests[1].body
