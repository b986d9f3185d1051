"""Each repair by its name, and what is never repaired."""

import json

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import FLAG, NUMBER, TEXT, TEXTS, WHOLE
from tests.support.repairs import ANY, POINT, REPAIRED, STATE, WHOLES


@pytest.mark.parametrize(("name", "field", "sent", "value"), REPAIRED, ids=[row[0] for row in REPAIRED])
def test_repaired(name, field, sent, value):
    verdict = verdict_on(sent, holding(field))
    assert (verdict.arguments, verdict.faults) == (f'{{"v": {value}}}', [])
    assert {repair.name for repair in verdict.repairs} == {name}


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


def test_a_repair_leaves_the_other_numbers_as_they_were_spelt():
    numbers = "[1.10, 1e3, -0, 0.1000000000000000055511, 123456789012345678901234567890]"
    assert verdict_on(f'{{"v": "1", "w": {numbers}}}', holding(WHOLE)).arguments == f'{{"v": 1, "w": {numbers}}}'
