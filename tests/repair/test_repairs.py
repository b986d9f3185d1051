"""Each repair by its name, and what is never repaired."""

import json

import pytest

from tests.support.checking import holding, verdict_on

ANY = {}
TEXT, WHOLE, NUMBER, FLAG = ({"type": name} for name in ("string", "integer", "number", "boolean"))
TEXTS, WHOLES = ({"type": "array", "items": item} for item in (TEXT, WHOLE))
STATE = {"enum": ["in_progress", "done"]}
POINT = {"type": "object", "properties": {"x": WHOLE, "userId": TEXT}, "required": ["x"]}

REPAIRED = [
    ("trailing-comma", ANY, '{"v": [1, "a,]",],}', '[1, "a,]"]'),
    ("single-quotes", ANY, "{'v': 'say \"hi\"'}", '"say \\"hi\\""'),
    ("python-literal", ANY, '{"v": [True, None, "True", (1, 2)]}', '[true, null, "True", [1, 2]]'),
    ("bare-key", ANY, '{v: "a: b"}', '"a: b"'),
    ("raw-newline", ANY, '{"v": "a\nb"}', '"a\\nb"'),
    ("invalid-escape", ANY, r'{"v": "\d+\.txt"}', r'"\\d+\\.txt"'),
    ("code-fence", ANY, '```json\n{"v": "```"}\n```', '"```"'),
    ("double-encoding", ANY, r'"{\"v\": 1.10}"', "1.10"),
    ("repeated-object", ANY, '{"v": 1}{"v": 1}', "1"),
    ("leading-empty-object", ANY, '{}{"v": 1}', "1"),
    ("stray-closer", ANY, '{"v": 1}}]', "1"),
    ("control-token", ANY, '{"v": "<|call|>"}<|call|>', '"<|call|>"'),
    ("repeated-key", ANY, '{"v": 1, "v": 1}', "1"),
    ("quoted-number", WHOLE, '{"v": "-12345678901234567890"}', "-12345678901234567890"),
    ("quoted-number", NUMBER, '{"v": "1.10"}', "1.10"),
    ("quoted-boolean", FLAG, '{"v": "False"}', "false"),
    ("number-to-string", TEXT, '{"v": 1.10}', '"1.10"'),
    ("stringified-array", WHOLES, '{"v": "[1, 2]"}', "[1, 2]"),
    ("stringified-object", POINT, r'{"v": "{\"x\": 1}"}', '{"x": 1}'),
    ("item-to-list", TEXTS, '{"v": "red"}', '["red"]'),
    ("null-omitted", POINT, '{"v": {"x": 1, "userId": null}}', '{"x": 1}'),
    ("undefined-omitted", POINT, '{"v": {"x": 1, "userId": undefined}}', '{"x": 1}'),
    ("enum-case", STATE, '{"v": "In Progress"}', '"in_progress"'),
    ("key-case", POINT, '{"v": {"x": 1, "user_id": "a"}}', '{"x": 1, "userId": "a"}'),
    (
        "reserved-word-key",
        {"properties": {"from_": TEXT}, "required": ["from_"]},
        '{"v": {"from": "a"}}',
        '{"from_": "a"}',
    ),
    ("wrapper", WHOLE, '{"arguments": {"v": 1}}', "1"),
    ("described-value", WHOLE, '{"v": {"description": "5", "type": "integer"}}', "5"),
    ("described-value", TEXT, '{"v": {"type": "string", "value": "a"}}', '"a"'),
    ("default", WHOLE | {"default": 5}, "{}", "5"),
]


@pytest.mark.parametrize(("name", "field", "sent", "value"), REPAIRED, ids=[row[0] for row in REPAIRED])
def test_repaired(name, field, sent, value):
    verdict = verdict_on(sent, holding(field))
    assert (verdict.arguments, verdict.faults) == (f'{{"v": {value}}}', [])
    assert {repair.name for repair in verdict.repairs} == {name}


def test_no_text_is_no_arguments_only_for_a_tool_that_needs_none():
    assert verdict_on("", holding(TEXT, required=False)).arguments == "{}"
    assert verdict_on("", holding(TEXT | {"default": "all"})).faults


@pytest.mark.parametrize(
    ("kind", "field", "sent"),
    [
        ("truncated", ANY, '{"v": "rm -rf /tmp/a'),
        ("truncated", ANY, '{"v": 12'),
        ("truncated", ANY, '{"v": [1, 2],'),
        ("syntax", ANY, '{"v": 1, "v": 2}'),
        ("syntax", ANY, '{"v": 1}{"v": 2}'),
        ("syntax", ANY, '{"v": 2*3}'),
        ("syntax", ANY, '{"v": 10 // 2\n}'),
        ("syntax", ANY, '{"v": [1, 2, // ...\n]}'),
        ("syntax", ANY, '{"v": [1, 2, // and so on\n]}'),
        ("syntax", ANY, '{"v": 1,234}'),
        ("syntax", ANY, '{"v": 007}'),
        ("syntax", ANY, '{"v": NaN}'),
        ("syntax", ANY, '{"v": __import__("os").getcwd()}'),
        ("syntax", ANY, r'{"v": "C:\data\new"}'),
        ("type", WHOLE, '{"v": 3.7}'),
        ("type", WHOLE, '{"v": "3.7"}'),
        ("type", WHOLE, '{"v": true}'),
        ("type", NUMBER, '{"v": "1,234"}'),
        ("type", NUMBER, '{"v": "007"}'),
        ("type", NUMBER, '{"v": "5%"}'),
        ("type", NUMBER, '{"v": ""}'),
        ("type", FLAG, '{"v": "yes"}'),
        ("type", FLAG, '{"v": 1}'),
        ("type", TEXT, '{"v": null}'),
        ("type", TEXT, '{"v": ["a"]}'),
        ("type", TEXTS, '{"v": "a, b"}'),
        ("type", TEXTS, '{"v": "ls -la"}'),
        ("type", TEXTS, '{"v": "a@example.com b@example.com"}'),
        ("type", TEXTS, '{"v": ""}'),
        ("enum", {"enum": ["UTC-8", "UTC+8"]}, '{"v": "UTC 8"}'),
        ("type", TEXTS, r'{"v": "[\"a\", \"b"}'),
        ("enum", STATE, '{"v": "pending"}'),
        ("enum", {"enum": ["1", "2"]}, '{"v": "-1"}'),
        ("enum", {"enum": ["C", "Go"]}, '{"v": "C++"}'),
        ("enum", {"enum": ["mb", "MB"]}, '{"v": "Mb"}'),
        ("name", POINT, '{"v": {"x": 1, "user_id": "a", "UserID": "b"}}'),
        ("missing", WHOLE, "{}"),
        ("extra", POINT | {"additionalProperties": False}, '{"v": {"x": 1, "y": 2}}'),
        ("range", WHOLE | {"maximum": 7}, '{"v": 8}'),
        ("range", WHOLES | {"maxItems": 1}, '{"v": [1, 2]}'),
        ("format", TEXT | {"format": "date"}, '{"v": "tomorrow"}'),
    ],
)
def test_never_repaired(kind, field, sent):
    assert kind in {fault.kind for fault in verdict_on(sent, holding(field)).faults}


@pytest.mark.parametrize(
    ("field", "sent", "value"),
    [
        ({"$ref": "#/$defs/point"}, {"X": "1"}, {"x": 1}),
        ({"anyOf": [WHOLE, {"type": "null"}]}, "3", 3),
        (
            {"allOf": [{"$ref": "#/$defs/point"}, {"properties": {"y": FLAG}}]},
            {"x": "1", "y": "true"},
            {"x": 1, "y": True},
        ),
        ({"type": "object", "additionalProperties": WHOLES}, {"a": "1"}, {"a": [1]}),
        ({"type": "array", "prefixItems": [TEXT, WHOLE]}, [1, "2"], ["1", 2]),
        ({"type": "array", "items": {"$ref": "#/$defs/point"}}, '[{"x": "1"}]', [{"x": 1}]),
        (
            {"oneOf": [holding(WHOLE, properties={"k": {"const": k}, "v": t}) for k, t in (("a", WHOLE), ("b", FLAG))]},
            {"k": "a", "v": "1"},
            {"k": "a", "v": 1},
        ),
    ],
    ids=["$ref", "anyOf", "allOf", "additionalProperties", "prefixItems", "inside a string", "tagged oneOf"],
)
def test_the_schema_guides_a_repair_at_any_depth(field, sent, value):
    verdict = verdict_on({"v": sent}, holding(field, **{"$defs": {"point": POINT}}))
    assert (json.loads(verdict.arguments), verdict.faults) == ({"v": value}, [])


def test_branches_that_disagree_are_reprompted():
    assert verdict_on({"v": "3"}, holding({"anyOf": [WHOLE, TEXTS]})).faults


def test_a_repair_leaves_the_other_numbers_as_they_were_spelt():
    numbers = "[1.10, 1e3, -0, 0.1000000000000000055511, 123456789012345678901234567890]"
    assert verdict_on(f'{{"v": "1", "w": {numbers}}}', holding(WHOLE)).arguments == f'{{"v": 1, "w": {numbers}}}'


def test_an_optional_default_in_the_requests_schema_is_left_to_the_app():
    assert verdict_on("{}", holding(WHOLE | {"default": 5}, required=False)).outcome == "valid"


def test_a_field_named_like_a_wrapper_is_not_unwrapped():
    schema = {"type": "object", "properties": {"arguments": TEXT, "v": WHOLE}}
    assert verdict_on({"arguments": {"v": 1}}, schema).faults
